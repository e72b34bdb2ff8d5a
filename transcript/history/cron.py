"""Cron jobs, the deleted ones included."""

from collections.abc import Iterable
from typing import NamedTuple

from transcript.history.bodies import Bodies
from transcript.history.nodes import Turn
from transcript.history.old_engine import old_engine_calls
from transcript.history.view import View
from transcript.values import Json, as_dict, as_list, as_text, as_time
from transcript.wire.subagent_results import result_fields


class CronJob(NamedTuple):
    id: str
    schedule: str
    prompt: str
    recurring: bool
    created: int
    last_fired: int
    line: int = 0
    """0 for a job that is known only from its file."""
    deleted_line: int = 0


def read_job(stored: Json, line: int = 0) -> CronJob:
    """A job, from a `cron.add` record's `task`, or the old engine's file."""
    return CronJob(
        as_text(stored.get("id")),
        as_text(stored.get("cron")),
        as_text(stored.get("prompt")),
        stored.get("recurring") is not False,
        as_time(stored.get("createdAt")),
        as_time(stored.get("lastFiredAt")),
        line,
    )


def cron_jobs(view: View, bodies: Bodies, from_files: Iterable[CronJob] = ()) -> list[CronJob]:
    """The jobs of every branch, since an undo cancels none."""
    jobs = {job.id: job for job in from_files}
    deletions: list[tuple[int, object]] = []
    for call in old_engine_calls(view, "CronCreate", "CronDelete"):
        if view.call_state(call) != "done":
            continue
        arguments = as_dict(bodies.request(call, view.at).arguments)
        if call.name == "CronDelete":
            deletions.append((call.line, arguments.get("id")))
        elif job_id := result_fields(bodies.result(call.result_line).text).get("id"):
            asked = read_job(arguments | {"id": job_id, "createdAt": call.time})
            jobs[job_id] = jobs.get(job_id, asked)._replace(line=call.line)
    for line in view.tree.lines_until("cron.add", view.at):
        if (job := read_job(as_dict(bodies.record(line).get("task")), line)).id:
            jobs[job.id] = job
    for line in view.tree.lines_until("cron.cursor", view.at):
        record = bodies.record(line)
        if fired := jobs.get(as_text(record.get("id"))):
            jobs[fired.id] = fired._replace(last_fired=as_time(record.get("lastFiredAt")))
    for line in view.tree.lines_until("cron.delete", view.at):
        deletions += [(line, each) for each in as_list(bodies.record(line).get("ids"))]
    for line, deleted_id in deletions:
        if (deleted := jobs.get(as_text(deleted_id))) and deleted.line < line:
            jobs[deleted.id] = deleted._replace(deleted_line=line)
    return sorted(jobs.values(), key=lambda job: job.created)


def firings(view: View, bodies: Bodies, job: CronJob) -> list[Turn]:
    """The turns that a job started."""
    scheduled = (turn for turn in view.tree.turns.until(view.at) if turn.origin == "cron_job")
    return [turn for turn in scheduled if bodies.input(turn.input_line).origin.get("jobId") == job.id]

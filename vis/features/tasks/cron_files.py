"""The old engine keeps each cron job in a file, and removes the file with the job."""

from collections.abc import Iterator

from vis.features.tasks.cron import Job, read_job
from vis.session.scene import Scene


def filed_jobs(scene: Scene) -> Iterator[Job]:
    """The jobs that have a file; at a past position, only what was so by then."""
    files, folder = scene.session.files, f"agents/{scene.agent_id}/cron"
    for name in files.names(folder):
        stored = files.read_json(f"{folder}/{name}") if name.endswith(".json") else None
        if not stored:
            continue
        job = read_job({"id": name.removesuffix(".json")} | stored)
        if scene.is_present:
            yield job
        elif job.created <= scene.time:
            yield job._replace(last_fired=job.last_fired if job.last_fired <= scene.time else 0)

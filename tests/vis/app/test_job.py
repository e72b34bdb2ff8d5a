import threading

import pytest

from tests.support import PATIENCE, drive
from vis.kit.job import Cancelled


@pytest.mark.parametrize(("end", "expected"), [("stop", ["stopped", "next"]), ("cancel", ["next"])])
async def test_work_reports_progress_until_it_is_ended_and_later_work_still_runs(built, end, expected):
    built.main.turn("first")
    seen, results, go_on = [], [], threading.Event()
    async with drive(built.save()) as app:
        job = app.screen.host.background(lambda: seen.append(job.progress))

        def work():
            job.report("half")
            go_on.wait(PATIENCE)
            try:
                job.report("all")
            except Cancelled:
                return "stopped"
            return "finished"

        job.submit(work, results.append)
        await app.until(lambda: "half" in seen)
        getattr(job, end)()
        job.submit(lambda: job.report("again") or "next", results.append)
        go_on.set()
        await app.settle()
    assert (results, seen[-1]) == (expected, "")

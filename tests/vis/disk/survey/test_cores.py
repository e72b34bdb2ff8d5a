import os
import subprocess
import sys
import time
from functools import partial

import psutil
import pytest

from tests.support import PATIENCE
from vis.disk.survey import cores
from vis.disk.survey.cores import map_on_cores

# Workers import the functions, so these come from a module on the path.
JOBS = """
import os, time

def with_pid(parent, flag, item):
    if os.getpid() != parent:
        open(flag, "w").close()
    while item >= 20 and not os.path.exists(flag):
        time.sleep(0.01)
    return item, os.getpid()

def dies_elsewhere(parent, flag, item):
    result = with_pid(parent, flag, item)
    return result if os.getpid() == parent else os._exit(1)

def refuses_70(parent, flag, item):
    return with_pid(parent, flag, item) if item != 70 else int("seventy")
"""


@pytest.fixture
def job(tmp_path, monkeypatch):
    (tmp_path / "core_jobs.py").write_text(JOBS)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(cores, "core_count", lambda: 2)
    monkeypatch.setattr(cores, "TRIAL_SECONDS", 1e-9)
    monkeypatch.setattr(cores, "WORTH_A_WORKER", 1e-9)
    import core_jobs

    return lambda name: partial(getattr(core_jobs, name), os.getpid(), str(tmp_path / "flag"))


def test_results_come_in_order_from_several_processes(job):
    items, pids = zip(*map_on_cores(job("with_pid"), range(300)), strict=True)
    assert items == tuple(range(300))
    assert len(set(pids)) == 2


def test_quick_work_starts_no_worker(monkeypatch):
    monkeypatch.setattr(time, "perf_counter", iter(range(1000)).__next__)
    monkeypatch.setattr(cores, "WORTH_A_WORKER", 100)
    monkeypatch.setattr(subprocess, "Popen", pytest.fail)
    assert list(map_on_cores(abs, range(50))) == list(range(50))


def test_the_batch_of_a_worker_that_dies_is_done_here(job):
    assert list(map_on_cores(job("dies_elsewhere"), range(100))) == [(n, os.getpid()) for n in range(100)]


def test_an_error_reaches_the_caller(job):
    with pytest.raises(ValueError, match="seventy"):
        list(map_on_cores(job("refuses_70"), range(100)))


def test_it_works_where_no_worker_can_start(job, monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "executable", str(tmp_path / "absent"))
    assert list(map_on_cores(abs, range(100))) == list(range(100))


def test_leaving_early_ends_the_workers(job):
    results = map_on_cores(job("with_pid"), range(5000))
    worker = next(pid for _, pid in results if pid != os.getpid())
    results.close()
    assert not psutil.pid_exists(worker)


@pytest.mark.usefixtures("job")
def test_a_script_without_a_main_guard_runs_once(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "import functools, os, core_jobs\n"
        "from vis.disk.survey import cores\n"
        "open('runs', 'a').write('x')\n"
        "cores.core_count, cores.TRIAL_SECONDS, cores.WORTH_A_WORKER = lambda: 2, 1e-9, 1e-9\n"
        "job = functools.partial(core_jobs.with_pid, os.getpid(), 'flag')\n"
        "print(len({pid for _, pid in cores.map_on_cores(job, range(300))}))\n"
    )
    assert subprocess.check_output([sys.executable, script], cwd=tmp_path, timeout=PATIENCE).strip() == b"2"
    assert (tmp_path / "runs").read_text() == "x"

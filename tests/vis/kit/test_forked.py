"""Forks need a process without threads, so each case runs in one of its own."""

import subprocess
import sys

import pytest

from tests.support import PATIENCE, run

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")

_SETUP = "import os; from vis.kit import forked; forked.BATCH = 2; forked.core_count = lambda: 3\n"


def output_of(code, *arguments):
    command = [sys.executable, "-c", _SETUP + code, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=PATIENCE, check=False)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def test_the_work_is_shared_and_comes_in_order():
    code = """make = lambda run: b'%d %d' % (run[0], os.getpid())
for each in forked.in_batches(make, range(40)): print(each.decode())"""
    firsts, pids = zip(*map(str.split, output_of(code).splitlines()), strict=True)
    assert list(map(int, firsts)) == list(range(0, 40, 2))
    assert len(set(pids)) == 3


def test_a_fork_that_dies_loses_nothing():
    code = """own = os.getpid()
make = lambda run: os._exit(1) if run[0] > 10 and os.getpid() != own else bytes(run)
print(list(b''.join(forked.in_batches(make, range(40)))))"""
    assert output_of(code) == f"{list(range(40))}\n"


def test_no_fork_outlives_a_reader_that_leaves():
    code = """import psutil
pieces = forked.in_batches(lambda run: bytes(1 << 20), range(40))
next(pieces); print(len(psutil.Process().children()))
pieces.close(); print(len(psutil.Process().children()))"""
    assert output_of(code).split() == ["2", "0"]


@pytest.mark.parametrize("options", [[], ["--json"], ["--grade", "turn"]])
def test_show_prints_the_same_on_any_number_of_cores(built, options):
    for number in range(30):
        built.main.turn(f"prompt {number}", tools=[("Read", {"path": "a.py"}, "1\ttext")])
    arguments = ("show", built.save(), *options)
    assert output_of("from vis.cli import main; main()", *arguments) == run(*arguments).stdout

import json
from datetime import datetime

import pytest

from tests.support import run, run_json
from vis import api
from vis.demo.builder.session import START

DAY = 86_400_000


def calls(*arguments):
    return list(map(json.loads, run("calls", *arguments, "--json").stdout.splitlines()))


def test_the_library_gives_what_the_commands_print(home, built):
    built.main.turn(
        "go", tools=[("Bash", {"command": "ls"}, "a"), ("Bash", {"command": "cat x"}, "gone", True)]
    )
    built.save()
    assert api.list_sessions(home=home) == run_json("list", "--home", home)
    assert list(api.iter_calls(home=home)) == calls("--home", home)
    failed = api.iter_calls(built.session_id, home=home, tool="Bash", failed=True)
    assert list(failed) == calls(built.directory, "--failed")
    (spent,) = api.iter_usage(home=home)
    (row,) = run_json("usage", "--home", home, "--by", "model")["rows"]
    assert (spent["session_id"], spent["model"], spent["usage"]) == (
        built.session_id,
        row["key"],
        row["usage"],
    )
    assert list(api.iter_usage(home=home, since=datetime.fromtimestamp((START + DAY) / 1000))) == []


def test_the_library_warns_of_a_damaged_session_and_goes_on(home, built):
    built.main.turn("go", tools=[("Bash", {"command": "ls"}, "a")])
    built.save()
    built.wire().write_bytes(built.wire().read_bytes() + b"junk\n")
    with pytest.warns(UserWarning, match=built.session_id):
        assert len(list(api.iter_calls(home=home))) == 1
    troubles = []
    assert len(list(api.iter_usage(home=home, on_trouble=troubles.append))) == len(troubles) == 1


@pytest.mark.parametrize(("since", "error"), [("soon", ValueError), (7, TypeError)])
def test_the_library_refuses_a_wrong_period_at_the_call(home, since, error):
    with pytest.raises(error, match="since"):
        api.iter_usage(home=home, since=since)

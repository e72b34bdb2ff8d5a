"""What `show` and `check` print for a session that is being built."""

from tests.support import run, run_json


def shown(built, *options):
    result = run("show", built.save(), *options)
    assert result.exit_code == 0, result.exception
    return result.stdout


def found(built, code):
    return [each for each in run_json("check", built.save()) if each["code"] == code]


def row(built, text):
    return next(line for line in shown(built).splitlines() if text in line)

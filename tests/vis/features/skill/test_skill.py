import re

from tests.support import demo_directory, run


def test_every_command_in_the_skill_runs(home, tmp_path, monkeypatch):
    skill, session = run("skill").stdout, demo_directory(home)
    assert re.match(r"---\nname: kimi-vis\ndescription: [^:\n]+\n---\n", skill.replace("\r", ""))
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.txt").write_text("one\n", "utf-8", newline="")
    values = {"ID": session, "TEXT": "harbour", "FILE:LINE": "a.txt:1", "4": "0", "t4.2": "t0.1", "50": "0"}
    commands = re.findall(r"`kimi-vis (.+?)`", skill)
    assert len(commands) > 10
    for command in commands:
        result = run(*(values.get(word, word) for word in command.split()), "--home", home)
        assert result.exit_code in (0, 1), (command, result.output)
        assert isinstance(result.exception, SystemExit | None), (command, result.exception)

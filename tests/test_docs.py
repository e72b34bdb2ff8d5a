"""The manual keeps in step with the code."""

import json
import re
import subprocess
import sys
from pathlib import Path

import click
import pytest

from screenshots.make import PICTURES
from tests.support import PATIENCE, demo_directory, run
from vis.app.header import shown
from vis.app.keys import MOVING, SHORTCUTS
from vis.cli import cli
from vis.features.catalogue import PANELS

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def page(name):
    return (ROOT / "docs" / name).read_text(encoding="utf-8")


def command_sections():
    """By command; the app's is `open`."""
    sections = re.findall(r"^## `kimi-vis ([a-z]*).*\n((?:(?!## ).*\n)*)", page("commands.md"), re.M)
    return {name or "open": text for name, text in sections}


def test_the_keys_page_has_every_key_and_no_other():
    keys = [*MOVING, *((shown(each.key), each.description) for each in SHORTCUTS.values())]
    assert re.findall(r"^\| `(.+?)` \| (.+) \|$", page("keys.md"), re.M) == keys
    own = [(name, shown(key.keys), key.label) for name in PANELS for key in PANELS[name].load()().keys]
    assert re.findall(r"^\| (\w+) \| `(.+?)` \| (.+) \|$", page("keys.md"), re.M) == own


def test_the_commands_page_has_every_command_with_its_options():
    context = click.Context(cli)
    commands = {name: cli.get_command(context, name) for name in cli.list_commands(context)}
    options = {
        name: [each.opts[-1] for each in command.params if isinstance(each, click.Option)]
        for name, command in commands.items()
    }
    listed = {name: re.search(r"Options: (.*)", text)[1] for name, text in command_sections().items()}
    assert {name: line.replace("`", "").split() for name, line in listed.items()} == options


@pytest.mark.parametrize(
    "name", ["list", "show", "branches", "context", "replay", "stats", "check", "search"]
)
def test_the_commands_page_has_every_json_field(home, name):
    session = demo_directory(home)
    arguments = {"list": ["--home", home], "search": ["harbour", session]}.get(name, [session])
    printed = json.loads(run(name, *arguments, "--json").stdout.split("\n")[0])
    documented = re.search(r"JSON:[^`]*`\{(.*?)\}`", command_sections()[name], re.S)[1]
    fields = re.findall(r"\w+", re.sub(r"\{.*", "", documented))
    assert set(fields) == set(printed[0] if isinstance(printed, list) else printed)


def test_the_api_examples_run(built):
    following, pure = re.findall(r"```python\n(.*?)```", page("api.md"), re.S)
    built.presence(started_at=10**13)
    built.main.prompt("Still going")
    arguments = [sys.executable, "-c", following, built.save()]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout.readline() == "t0 running Still going\n"
        built.main.reply("Done")
        built.main.end_turn()
        built.save()
        assert process.communicate(timeout=PATIENCE)[0] == "idle\n"
    assert subprocess.check_output([sys.executable, "-c", pure, built.directory]) == b"[(0, 'completed')]\n"


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_links_lead_somewhere(path):
    targets = re.findall(r"\]\((?!https:)([^)#]+)", path.read_text(encoding="utf-8"))
    assert [target for target in targets if not (path.parent / target).exists()] == []


def test_the_guide_shows_every_picture():
    assert set(re.findall(r"screenshots/(\w+)\.svg", page("guide.md"))) == set(PICTURES)


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_source_paths_exist(path):
    named = re.findall(r"`((?:vis|transcript|tests|benchmarks)/[\w/.]+)`", path.read_text(encoding="utf-8"))
    assert [each for each in named if not (ROOT / each).exists()] == []

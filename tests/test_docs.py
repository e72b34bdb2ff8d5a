"""The manual keeps in step with the code."""

import json
import re
import subprocess
import sys
from itertools import combinations
from pathlib import Path

import click
import pytest

from screenshots.make import PICTURES
from tests.support import PATIENCE, demo_directory, run
from vis.app.app import KimiVis
from vis.app.keymap import keys_by_place, panel_keys, screen_keys
from vis.app.keys import help_sections
from vis.cli import cli
from vis.render.keys import shown

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def page(name):
    return (ROOT / "docs" / name).read_text(encoding="utf-8")


def command_sections():
    """By command; the app's is `open`."""
    sections = re.findall(r"^## `kimi-vis ([a-z]*).*\n((?:(?!## ).*\n)*)", page("commands.md"), re.M)
    return {name or "open": text for name, text in sections}


def key_tables():
    """The tables of the keys page. `pytest tests/test_docs.py --update-snapshots` writes them."""
    in_panels = {}
    for panel, keys in panel_keys().items():
        for key in keys:
            in_panels.setdefault(key.id, (key, {}))[1].setdefault(key.label, []).append(panel)
    merged = [
        key._replace(label=". ".join(f"{', '.join(panels)}: {label}" for label, panels in uses.items()))
        for key, uses in in_panels.values()
    ]
    screens = screen_keys()
    screens["Search over all sessions"] = [
        key for key in screens["Search over all sessions"] if key not in screens["The monitor"]
    ]
    lines = []
    for title, keys in {**help_sections(KimiVis.KEYS), "In one panel": merged, **screens}.items():
        lines += ["", f"## {title}", "", "| Key | Id | Action |", "|---|---|---|"]
        lines += [f"| `{shown(key.names)}` | `{key.id}` | {key.description} |" for key in keys]
    return "\n".join(lines) + "\n"


def test_the_keys_page_has_every_key_and_no_other(request):
    text = page("keys.md").split("\n## Moving\n")[0] + key_tables()
    if request.config.getoption("--update-snapshots"):
        (ROOT / "docs" / "keys.md").write_text(text, encoding="utf-8")
    assert page("keys.md") == text


def test_no_screen_or_widget_binds_a_key_of_textuals_kind():
    assert [path for path in (ROOT / "vis").rglob("*.py") if "BINDINGS" in path.read_text("utf-8")] == []


def test_an_id_has_one_default_in_tables_and_in_messages():
    defaults = {(key.id, key.default) for keys in keys_by_place().values() for key in keys}
    assert len(dict(defaults)) == len(defaults)
    source = "".join(path.read_text("utf-8") for path in (ROOT / "vis").rglob("*.py"))
    named = set(re.findall(r"shown_key\(.(\w+)., .(\S+?).\)", source))
    assert named
    assert named <= {(key_id, default.split()[0]) for key_id, default in defaults}


def test_no_default_key_has_two_actions_except_that_zooming_out_hides_revert():
    shared = {
        (one.id, other.id)
        for keys in keys_by_place().values()
        for one, other in combinations(keys, 2)
        if one.id != other.id and {*one.names} & {*other.names}
    }
    assert shared == {("timeline_zoom_out", "revert"), ("profile_zoom_out", "revert")}


def test_the_commands_page_has_every_command_with_its_options():
    context = click.Context(cli)
    commands = {name: cli.get_command(context, name) for name in cli.list_commands(context)}
    options = {
        name: [each.opts[-1] for each in command.params if isinstance(each, click.Option)]
        for name, command in commands.items()
    }
    listed = {name: re.search(r"Options: (.*)", text)[1] for name, text in command_sections().items()}
    assert {name: re.findall(r"`(.+?)`", line) for name, line in listed.items()} == options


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
    assert (
        subprocess.check_output([sys.executable, "-c", pure, built.directory], text=True)
        == "[(0, 'completed')]\n"
    )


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

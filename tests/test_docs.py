"""The manual keeps in step with the code."""

import json
import re
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import click
import pytest
from textual.app import App
from textual.binding import Binding

from screenshots.make import PICTURES
from tests.support import PATIENCE, demo_directory, run
from vis.app.app import KimiVis
from vis.app.keys import ANYWHERE, GROUPS, MOVING
from vis.cli import cli
from vis.features.agents.panel import Agents
from vis.features.catalogue import PANELS, conversation_panel
from vis.features.files.panel import Files
from vis.features.search.screen import SearchScreen
from vis.features.sessions.screen import Monitor
from vis.features.usage.screen import UsageScreen
from vis.kit.list_screen import ListScreen
from vis.widgets.dialogs import Checks, Choice, TextDialog
from vis.widgets.hints import described, shown

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def page(name):
    return (ROOT / "docs" / name).read_text(encoding="utf-8")


def command_sections():
    """By command; the app's is `open`."""
    sections = re.findall(r"^## `kimi-vis ([a-z]*).*\n((?:(?!## ).*\n)*)", page("commands.md"), re.M)
    return {name or "open": text for name, text in sections}


def blame():
    panel = Files()
    panel._opened = True
    return panel


def keys_by_heading():
    """What the page must list: those of the session screen, of each panel, and of every other screen."""
    panels = {name: entry.load() for name, entry in PANELS.items()}
    panels |= {"Conversation": conversation_panel(), "Agents": Agents}
    shown_panels = {name: panel() for name, panel in panels.items()} | {"Files, with a file open": blame()}
    own = {f"In {name}": [(key.keys, key.label) for key in each.keys] for name, each in shown_panels.items()}
    screens = {
        "Dialogs": [*Choice.BINDINGS, *TextDialog.BINDINGS, Checks.BINDINGS[0]],
        "The monitor": [*Monitor.BINDINGS, *ListScreen.BINDINGS],
        "Search over all sessions": [*SearchScreen.BINDINGS, *ListScreen.BINDINGS],
        "Usage": UsageScreen.BINDINGS,
    }
    tables = {
        "Moving": MOVING,
        **{title: [(each.key, each.description) for each in group] for title, group in GROUPS.items()},
        **{title: [(keys, text[0].upper() + text[1:]) for keys, text in own[title]] for title in own},
        **{title: described(bindings) for title, bindings in screens.items()},
        "Anywhere": ANYWHERE,
    }
    return {title: [(shown(keys), text) for keys, text in rows] for title, rows in tables.items() if rows}


def test_the_keys_page_has_every_key_and_no_other():
    sections = re.findall(r"^#+ (.+)\n((?:(?!#).*\n)*)", page("keys.md"), re.M)
    tables = {title: re.findall(r"^\| `(.+?)` \| (.+) \|$", text, re.M) for title, text in sections}
    assert {title: rows for title, rows in tables.items() if rows} == keys_by_heading()


def test_no_screen_or_widget_binds_a_key_that_the_keys_page_leaves_out():
    sources = (path for path in (ROOT / "vis").rglob("*.py") if "BINDINGS:" in path.read_text("utf-8"))
    modules = [import_module(".".join(path.relative_to(ROOT).with_suffix("").parts)) for path in sources]
    classes = {each for module in modules for each in vars(module).values() if isinstance(each, type)}
    headings = {Monitor: "The monitor", ListScreen: "The monitor", SearchScreen: "Search over all sessions"}
    headings |= {UsageScreen: "Usage", KimiVis: "Anywhere", App: "Anywhere"}
    tables = keys_by_heading()
    for each in classes:
        if "BINDINGS" in vars(each) and (each.__module__.startswith("vis.") or each in headings):
            heading = headings.get(each, "Dialogs" if each.__module__ == Choice.__module__ else "Moving")
            listed = {key for keys, _ in tables[heading] for key in keys.split()}
            assert {shown(bound.key) for bound in Binding.make_bindings(each.BINDINGS)} <= listed, each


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

"""After any live sequence, every panel of the catalogue shows what it shows on a cold open."""

import random
from itertools import chain

import pytest

from tests.stories import random_journal
from tests.support import open_session
from vis.demo.builder.session import SessionBuilder
from vis.demo.story import finale, history
from vis.features.catalogue import PANELS
from vis.kit.panel import Ask, Choose

WIDTH = 120
FAR = 10**13
SEEDS = range(6, 12)


def random_story(built, rng):
    """A journal arrives in pieces that end anywhere, while its process comes and goes."""
    data = random_journal(rng.randrange(FAR)).bytes()
    mark = built.presence(started_at=FAR)
    built.save()
    presence = mark.read_bytes()
    built.wire().write_bytes(b"")
    cuts = sorted(rng.sample(range(len(data)), 8))
    for start, stop in zip([0, *cuts], [*cuts, len(data)], strict=True):
        with built.wire().open("ab") as file:
            file.write(data[start:stop])
        mark.write_bytes(presence) if rng.random() < 0.7 else mark.unlink(missing_ok=True)
        yield


def demo_story(built, rng):
    """Subagents, tasks, plans and a log, which lie in other files."""
    built.presence(started_at=FAR)
    for pause in chain(history(built), finale(built)):
        built.clock.now += pause
        if rng.random() < 0.06:
            built.save()
            yield
    built.save()
    yield


def settings(name, scene):
    """Each way to set a panel up with one key: the key's index, and that of the option that it offers."""
    for index, _ in enumerate(PANELS[name].load()().keys):
        reaction = PANELS[name].load()().keys[index].act(scene, None)
        yield from ((index, n) for n in range(len(reaction.options) if isinstance(reaction, Choose) else 1))


class Shown:
    """A panel that is asked for rows only when its version changes, as in the app."""

    def __init__(self, name, setting, scene):
        self.panel, self.version, self.rows = PANELS[name].load()(), object(), ()
        key, option = setting
        reaction = None if key is None else self.panel.keys[key].act(scene, None)
        if isinstance(reaction, Choose):
            reaction.options[option][1]()
        elif isinstance(reaction, Ask):
            reaction.then("tool")

    def look(self, scene):
        panel = self.panel
        if (version := panel.version(scene)) != self.version:
            self.version, self.rows = version, panel.rows(scene)
        drawn = [panel.draw(scene, row, WIDTH) for row in self.rows]
        return [panel.title(scene), *panel.banner(scene, self.rows, WIDTH), *drawn]


def check(story, seed, tmp_path):
    """The seeds share out each panel's settings among them."""
    whole = SessionBuilder(tmp_path / "whole")
    list(story(whole, random.Random(seed)))
    end = open_session(whole.directory).present("main")
    rng, built = random.Random(seed), SessionBuilder(tmp_path / "home")
    share = slice(seed % len(SEEDS), None, len(SEEDS))
    every = {name: [(None, 0), *list(settings(name, end))[share]] for name in PANELS}
    panels = {(name, each): Shown(name, each, end) for name in PANELS for each in every[name]}
    live = None
    for _ in story(built, random.Random(seed)):
        cold = open_session(built.directory, clock=lambda: FAR)
        live = live or open_session(built.directory, clock=lambda: FAR)
        live.refresh_roster()
        live.refresh()
        for session in (live, cold):
            session.load_all()
        scenes = [session.present("main") for session in (live, cold)]
        if scenes[0].view.at and rng.random() < 0.2:
            line = rng.randint(1, scenes[0].view.at)
            scenes = [session.agents["main"].scene_at(line) for session in (live, cold)]
        for (name, setting), shown in panels.items():
            fresh = Shown(name, setting, end)
            rows = shown.look(scenes[0])
            if name == "Turns":
                fresh.panel._open = shown.panel._open  # a turn that was seen running stays unfolded
            assert rows == fresh.look(scenes[1]), f"{name} {setting} at line {scenes[0].view.at}"


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("story", [random_story, demo_story])
def test_every_panel_under_each_filter_shows_what_a_cold_open_does(story, seed, tmp_path):
    check(story, seed, tmp_path)

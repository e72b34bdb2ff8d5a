"""Random work on a plain model of a directory: all that is exact is true, and all that is provable exact."""

import random
from itertools import count

import pytest

from tests.support import open_session
from tests.workshop import Workshop
from transcript.files.events import FileCall
from transcript.files.operations import split_lines
from vis.session.file_history import changes_in, changes_of, file_history

PATHS = ("a.py", "b.txt", "dir/c d.md")


class Story:
    """Every line is unique, so each has one true author."""

    def __init__(self, home, seed, *, meddles):
        self.random, self.meddles, self._numbers = random.Random(seed), meddles, count()
        styles = [("", "\n"), ("", "\r\n"), ("\ufeff", "\n")]
        files = {}
        for path in PATHS[:2]:
            bom, end = self.random.choice(styles)
            files[path] = f"{bom}top{end}" + "".join(f"{self.word()}{end}" for _ in range(5))
        generation = self.random.choice((1, 2, 3, 4, 4) if meddles else (3, 4))
        self.shop = Workshop(home, files, generation=generation, backups=self.random.random() < 0.5)
        self.moments = []
        """The agent, its line, and the directory then."""
        self.turns = []
        """The directory at each file's first write, and at the end."""
        self.writers = {}

    def word(self):
        return f"<{next(self._numbers)}é>"

    def tell(self, after_turn=lambda: None):
        shop = self.shop
        for _ in range(6):
            shop.main.prompt("Go on")
            self.first = {}
            for _ in range(self.random.randint(1, 5)):
                if self.random.random() < 0.15:
                    child, agent = shop.subagent(f"agent-{next(self._numbers)}")
                    self.act(agent)
                    self.act(agent)
                    agent.end_turn()
                    shop.main.end_subagent(child, "Done")
                    after_turn()
                else:
                    self.act(shop.main)
            if not self.meddles or self.random.random() < 0.9:
                shop.main.end_turn()
                self.moments.append(("main", shop.main.line, dict(shop.files)))
            self.turns.append((self.first, dict(shop.files)))
            after_turn()
            shop.main.wait(5000)
            if self.meddles and self.random.random() < 0.3:
                shop.change(self.meddling())
            if shop.main.last_reason and self.random.random() < 0.15 and not shop.main.working_tree.turn_id:
                shop.main.undo()
        return self

    def meddling(self):
        path = self.random.choice(PATHS)
        data = self.shop.files.get(path, b"")
        return {
            path: self.random.choice([None, data + f"{self.word()}\n".encode(), data.replace(b"top", b"Top")])
        }

    def act(self, agent):
        shop, path = self.shop, self.random.choice(PATHS)
        before = shop.files.get(path)
        words = [each.strip().decode() for each in split_lines(before or b"") if each.startswith(b"<")]
        kind = self.random.choice(["read", "part", "shell", "write", "append", *["edit"] * 4 * bool(words)])
        if kind in ("read", "part"):
            shop.read(path, agent, count=2 if kind == "part" else None)
        elif kind == "shell" and self.meddles:
            shop.shell(self.meddling(), agent)
            if self.random.random() < 0.3:  # a stash, and its return
                self.moments.append((agent.agent_id, agent.line, dict(shop.files)))
                shop.shell({path: before}, agent)
        elif kind != "shell":
            if not self.meddles:
                shop.read(path, agent)
            self.first.setdefault(path, before)
            new = self.word()
            if kind == "edit":
                old = self.random.choice(words)
                call = shop.edit(path, old, self.random.choice([new, f"{new}\n{old}"]), agent)
            else:
                call = shop.write(path, f"{new}\n", agent, append=kind == "append")
            self.writers[new] = call.id
        self.moments.append((agent.agent_id, agent.line, dict(shop.files)))


def held(state):
    return state.data if state.exists else None


@pytest.mark.parametrize("seed", range(60))
def test_what_is_called_exact_is_true(tmp_path, seed):
    story = Story(tmp_path, seed, meddles=True).tell()
    scene = story.shop.scene()
    history = file_history(scene)
    for agent_id, line, files in story.moments:
        for path in PATHS:
            state, authors = history.content(path, history.moment(agent_id, line))
            if state.exact:
                assert held(state) == files.get(path), (agent_id, line, path)
                for text, author in zip(split_lines(state.data), authors, strict=True):
                    writer = story.writers.get(text.strip().decode())
                    assert not isinstance(author, FileCall) or author.call.id == writer or b"op" in text
                    assert author != "before" or writer is None
    for turn, (first, last) in zip(scene.tree.turns.values, story.turns, strict=True):
        changes = changes_of(scene, [turn]).files
        assert {each.path for each in changes} == set(first)
        for change in changes:
            ends = first[change.path], last.get(change.path)
            assert not change.exact or (held(change.before), held(change.after)) == ends
            assert change.status == "unknown" or (change.status == "unchanged") == (ends[0] == ends[1])


@pytest.mark.parametrize("seed", range(25))
def test_watched_work_on_files_that_were_read_is_all_exact(tmp_path, seed):
    story = Story(tmp_path, seed, meddles=False).tell()
    scene = story.shop.scene()
    history = file_history(scene)
    for turn, (first, last) in zip(scene.tree.turns.values, story.turns, strict=True):
        for change in changes_of(scene, [turn]).files:
            assert change.exact
            assert (held(change.before), held(change.after)) == (first[change.path], last[change.path])
            state, authors = history.content(change.path, history.end_of(turn))
            for text, author in zip(split_lines(state.data), authors, strict=True):
                if writer := story.writers.get(text.strip().decode()):
                    assert author.call.id == writer
    for agent_id, line, files in story.moments:
        moment = history.moment(agent_id, line)
        for path in story.turns[moment.period][0]:
            state = history.content(path, moment).state
            assert state.exact
            assert held(state) == files.get(path)


def summary(scene):
    changes = changes_in(scene, [(0, scene.view.at)]).files
    return [
        (each.path, each.status, each.exact, each.before.digest, each.after.digest, len(each.calls))
        for each in changes
    ]


@pytest.mark.parametrize("seed", range(12))
def test_following_a_session_ends_like_opening_it(tmp_path, seed):
    story = Story(tmp_path, seed, meddles=True)
    live = open_session(story.shop.save())

    def compare():
        story.shop.save()
        live.refresh_roster()
        live.refresh()
        live.load_all()
        assert summary(live.present("main")) == summary(story.shop.scene())

    story.tell(compare)

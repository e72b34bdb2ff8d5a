"""The sessions to measure on. Each lies in a home of its own in the work folder, and is built once."""

import json
import random
import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple
from uuid import UUID

from benchmarks import stories
from benchmarks.processes import output_of
from vis.api import open_session
from vis.demo.builder.session import START, SessionBuilder

Story = Callable[[SessionBuilder, int], object]

_GENERATIONS = {"2.12.0": 4, "2.11.1": 4, "2.0.2": 3}
_THREE_MONTHS = 90 * 86_400_000
_PROJECT = "project"


class Sample(NamedTuple):
    home: Path
    path: Path
    """What the commands take as SESSION."""
    newest_turn: str

    @property
    def project(self) -> Path:
        """The working tree, for a sample that has one."""
        return self.home / _PROJECT


class Inputs:
    def __init__(self, work: Path, tools: Path | None) -> None:
        self.work = work
        self._tools = tools
        self._origin = "grown" if tools else "built"

    def sized(self, megabytes: int, recording: str = "2.11.1/long", seed: int = 1) -> Sample:
        """Another seed gives another run of the same story, which shares no turn with the first."""
        run = "" if seed == 1 else f"-run-{seed}"
        name = f"{self._origin}-{recording.replace('/', '-')}-{megabytes}{run}"
        return self._cached(name, lambda home: self._grow(home, megabytes, recording, seed))

    def told(self, story: Story, size: int) -> Sample:
        return self._cached(f"{story.__name__}-{size}", lambda home: _tell(SessionBuilder(home), story, size))

    def tiny(self) -> Sample:
        """The smallest session, for timing start-up."""
        return self.told(stories.long_turn, 1)

    def project(self, edits: int) -> Sample:
        """A session that edits one file twenty times a turn, and the working tree as it left it."""

        def build(home: Path) -> Path:
            (folder := home / _PROJECT).mkdir()
            session = SessionBuilder(home, cwd=str(folder))
            for name, data in stories.edits(session, edits, turns=edits // 20).items():
                (folder / name).write_bytes(data)
            return session.save()

        return self._cached(f"project-{edits}", build)

    def zipped(self, megabytes: int) -> Sample:
        def build(home: Path) -> Path:
            return Path(shutil.make_archive(str(home / "export"), "zip", self.sized(megabytes).path))

        return self._cached(f"{self._origin}-zip-{megabytes}", build)

    def copies(self, count: int) -> Sample:
        """A home of sessions of a quarter of a megabyte each."""

        def build(home: Path) -> Path:
            first = self._grow(home, 0.25, "2.11.1/undo")
            state = json.loads((first / "state.json").read_bytes())
            with (home / "session_index.jsonl").open("a") as index:
                for number in range(1, count):
                    copy = shutil.copytree(first, first.with_name(_session_id(number)))
                    (copy / "state.json").write_text(json.dumps(state).replace(first.name, copy.name))
                    entry = {"sessionId": copy.name, "sessionDir": str(copy), "workDir": state["cwd"]}
                    print(json.dumps(entry), file=index)
            return first

        return self._cached(f"{self._origin}-copies-{count}", build)

    def errands(self, count: int) -> Sample:
        """A home of one-turn sessions in fifty directories, titled "Errand 0" and so on."""

        def build(home: Path) -> Path:
            for number in range(count):
                title, cwd = f"Errand {number}", f"/home/sam/project-{number % 50}"
                session = SessionBuilder(home, _session_id(number), title, cwd, start=START + number * 1000)
                newest = _tell(session, stories.long_turn, 1)
            return newest

        return self._cached(f"errands-{count}", build)

    def months_of_use(self, count: int) -> Path:
        """A home of many small sessions and a few large ones, about 1 MB on average.

        It is called `.kimi-code`, for peers that look for it under `$HOME`.
        """

        def build(user: Path) -> Path:
            home, chance = user / ".kimi-code", random.Random(1)
            if self._tools:
                corpus = self._tools.parent / "corpus"
                output_of(sys.executable, self._tools / "grow_home.py", corpus, home, count, 1)
            for number in range(0 if self._tools else count):
                start, cwd = START - chance.randrange(_THREE_MONTHS), f"/home/sam/project-{number % 12}"
                session = SessionBuilder(home, _session_id(number), cwd=cwd, start=start)
                stories.ordinary(session, min(0.22 * chance.paretovariate(1.15), 50))
            return min(home.glob("sessions/*/*"))

        return self._cached(f"{self._origin}-home-{count}", build).home / ".kimi-code"

    def _grow(self, home: Path, megabytes: float, recording: str, seed: int = 1) -> Path:
        release = recording.partition("/")[0]
        if self._tools is None:
            session = SessionBuilder(home, generation=_GENERATIONS[release], start=START + seed - 1)
            stories.ordinary(session, megabytes)
            return session.directory
        corpus = self._tools.parent / "corpus"
        session_id = json.loads((corpus / "expected" / f"{recording}.json").read_bytes())["session_id"]
        (source,) = corpus.glob(f"homes/{release}/sessions/*/{session_id}")
        summary = output_of(sys.executable, self._tools / "grow.py", source, home, megabytes, seed)
        return Path(json.loads(summary)["directory"])

    def _cached(self, name: str, build: Callable[[Path], Path]) -> Sample:
        home = self.work / "inputs" / name
        ready = home / "ready.json"
        if not ready.exists():
            print(f"building {name}", file=sys.stderr)
            shutil.rmtree(home, ignore_errors=True)
            home.mkdir(parents=True)
            path = build(home)
            with open_session(path, home=home) as session:
                items = session.page(page_size=1, grade="turn")["items"]
            turn = [item["turnId"] for item in items if item["kind"] == "turn"][-1]
            ready.write_text(json.dumps([str(path.relative_to(home)), turn]))
        relative, turn = json.loads(ready.read_bytes())
        return Sample(home, home / relative, turn)


def _tell(session: SessionBuilder, story: Story, size: int) -> Path:
    story(session, size)
    return session.save()


def _session_id(number: int) -> str:
    return f"session_{UUID(int=number, version=4)}"

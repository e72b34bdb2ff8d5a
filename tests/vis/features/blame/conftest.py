import pytest

from tests.workshop import Workshop
from vis.demo.builder.recorder import START


class SharedProject:
    """Several sessions that work on one directory, at one time line."""

    def __init__(self, folder):
        self.home, self.root = folder / "home", folder / "project"
        self.root.mkdir()
        self.files, self.sessions = {}, []

    def session(self, name, *, start=None, **options):
        options = {"cwd": str(self.root), "start": start or self.now} | options
        shop = Workshop(self.home, session_id=f"session_{name}", title=name, **options)
        shop.files = shop.main.working_tree.files = self.files
        self.sessions.append(shop)
        return shop

    @property
    def now(self):
        return max((each.built.clock.now for each in self.sessions), default=START) + 1000

    def turn(self, shop, prompt="Go on"):
        shop.built.clock.now = self.now
        return shop.turn(prompt)

    def save(self):
        for each in self.sessions:
            each.save()
        for name, data in self.files.items():
            (self.root / name).write_bytes(data)


@pytest.fixture
def project(tmp_path, monkeypatch):
    project = SharedProject(tmp_path)
    monkeypatch.chdir(project.root)
    return project

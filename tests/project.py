"""A made-up session whose files are also on the disk, for the tests of `revert`."""

from tests.support import run, run_json
from tests.workshop import Workshop


class ProjectOnDisk(Workshop):
    def __init__(self, folder, files=None, **options):
        self.home, self.root = folder / "home", folder / "project"
        self.root.mkdir(parents=True)
        super().__init__(self.home, files, cwd=str(self.root), **options)

    def lay_out(self, changes=None):
        """Put the files on the disk as the session left them, with these later changes."""
        self.change(changes or {})
        for path, data in self.files.items():
            (self.root / path).parent.mkdir(parents=True, exist_ok=True)
            (self.root / path).write_bytes(data)

    def on_disk(self):
        files = (each for each in self.root.rglob("*") if each.is_file())
        return {each.relative_to(self.root).as_posix(): each.read_bytes() for each in files}

    def revert(self, *options):
        return run("revert", self.save(), "--home", self.home, *options)

    def outcomes(self, *options):
        """Revert with --write, and return the outcome of each file."""
        self.report = run_json("revert", self.save(), "--home", self.home, "--write", *options)
        return {each["path"]: each["outcome"] for each in self.report["files"]}

    def restore(self):
        """Undo the last revert."""
        self.report = run_json("revert", "--restore", self.report["backup"], "--home", self.home, "--write")
        return {each["path"]: each["outcome"] for each in self.report["files"]}

import zipfile

import pytest

from tests.support import run_json


@pytest.fixture
def exported(tmp_path):
    """Exports a session. Gives the file, everything that it says, and the command's report."""

    def export(session, suffix, *options):
        path = tmp_path / f"out.{suffix}"
        report = run_json("export", session, "-o", path, "--force", *options)
        if suffix != "zip":
            return path, path.read_text("utf-8"), report
        with zipfile.ZipFile(path) as packed:
            texts = [f"{name}\n{packed.read(name).decode(errors='replace')}" for name in packed.namelist()]
        return path, "\n".join(texts), report

    return export

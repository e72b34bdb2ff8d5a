"""Rules about the source that import-linter cannot hold."""

import ast
from collections import Counter
from pathlib import Path

from transcript.wire.catalogue import RECORD_TYPES

ROOT = Path(__file__).parent.parent


def nodes(*packages):
    for path in (path for package in packages for path in (ROOT / package).rglob("*.py")):
        tree = ast.parse(path.read_text(encoding="utf-8"))
        yield from ((path.relative_to(ROOT).as_posix(), node) for node in ast.walk(tree))


def test_only_the_transcript_layer_knows_record_types_and_generations():
    record_types = {name for name in RECORD_TYPES if "." in name} - {"plan.revision"}  # also a marker's name
    knowing = {
        path
        for path, node in nodes("vis")
        if (isinstance(node, ast.Constant) and node.value in record_types)
        or (isinstance(node, ast.Attribute) and node.attr in ("generation", "first_generation"))
    }
    assert {path for path in knowing if not path.startswith(("vis/demo/", "vis/features/records/"))} == set()


def test_no_class_name_is_used_twice():
    names = Counter(node.name for _, node in nodes("vis", "transcript") if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1] == []

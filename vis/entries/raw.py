"""Records as they are in the file."""

from collections.abc import Sequence

from vis.render.blocks import Block, Detail, Heading, Passage, json_passage, note
from vis.session.scene import Scene


def raw_blocks(scene: Scene, line: int) -> list[Block]:
    """A line as stored, and as migrated where that differs."""
    stored = scene.bodies.stored(line)
    if not stored:
        text = scene.bodies.raw(line).decode(errors="replace")
        return [Heading(f"line {line}"), Passage("output", text) if text.strip() else note("nothing to read")]
    blocks: list[Block] = [Heading(f"line {line}"), *map(json_passage, stored)]
    if (migrated := scene.bodies.record(line)) not in stored:
        blocks += [Heading(f"line {line}, migrated"), json_passage(migrated)]
    return blocks


def raw_detail(scene: Scene, lines: Sequence[int]) -> Detail:
    blocks = [block for line in lines for block in raw_blocks(scene, line)]
    copied = b"\n".join(scene.bodies.raw(line).rstrip() for line in lines).decode(errors="replace")
    return Detail("raw record", blocks or [note("This row has no record of its own.")], copy=copied)

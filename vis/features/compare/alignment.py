"""Pairs the turns of two runs by their prompts, and the calls in them by tool and subject.

Thinking and the text between calls are left out, since they always differ between runs.
"""

import re
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import cached_property
from itertools import zip_longest
from typing import Literal, NamedTuple, TypeVar
from zlib import crc32

from transcript.history.nodes import Call, Reply, Steer, Turn
from transcript.history.replies import reply_text, whole_frames
from transcript.line_edits import line_edits
from transcript.values import Json, dump_json
from transcript.wire.messages import media_of, text_of
from vis.features.compare.sides import Side
from vis.session.scene import Scene

T = TypeVar("T")

Difference = Literal["", "left only", "right only", "prompt", "arguments", "result", "outcome", "reply"]

_TIMING = re.compile(r"^Wall time: .*\n?", re.M)


class TurnEnding(NamedTuple):
    """How a turn ended."""

    turn: Turn
    reply: Reply | None

    @property
    def line(self) -> int:
        if self.reply:
            return self.reply.line
        return self.turn.steps[-1].line if self.turn.steps else self.turn.shown_line


Part = Turn | Steer | Call | TurnEnding


Turns = tuple[Turn | None, Turn | None]


class Pair(NamedTuple):
    left: Part | None
    right: Part | None
    difference: Difference
    turns: Turns
    """The two turns that hold the pair, or that are the pair."""

    @property
    def is_turns(self) -> bool:
        return (self.left, self.right) == self.turns


class Alignment:
    """Pairs the turns of two runs. Their contents are paired on demand, since that reads every result."""

    def __init__(self, left: Side, right: Side, earlier: "Alignment | None" = None) -> None:
        """The pairs of unchanged turns are reused from an `earlier` alignment."""
        self.left, self.right = self.sides = left, right
        self._settled: dict[Hashable, list[Pair]] = earlier._settled if earlier else {}
        keys = [[_prompt_key(side, turn) for turn in side.turns] for side in self.sides]
        self.turns: list[Turns] = [*_matched(left.turns, right.turns, keys[0], keys[1], zip_longest)]

    def pairs(self, turns: Turns) -> list[Pair]:
        """The pair of the turns themselves, then those of their calls and steers, then how they ended."""
        key = tuple(map(_version, self.sides, turns))
        if None in key:
            return self._align(turns)
        if key not in self._settled:
            self._settled[key] = self._align(turns)
        return self._settled[key]

    @cached_property
    def first_difference(self) -> Pair | None:
        return next((pair for turns in self.turns for pair in self.pairs(turns) if pair.difference), None)

    def _align(self, turns: Turns) -> list[Pair]:
        (ones, one_end), (others, other_end) = map(_parts, self.sides, turns)
        keys = [_part_key(self.left, each) for each in ones], [_part_key(self.right, each) for each in others]
        matched: list[tuple[Part | None, Part | None]] = [turns, *_matched(ones, others, *keys, _by_tool)]
        matched += [(one_end, other_end)] if one_end or other_end else []
        return [Pair(one, other, self._difference(one, other), turns) for one, other in matched]

    def _difference(self, one: Part | None, other: Part | None) -> Difference:
        left, right = self.left.scene, self.right.scene
        if one is None or other is None:
            return "right only" if one is None else "left only"
        if isinstance(one, Call) and isinstance(other, Call):
            if one.signature != other.signature and arguments_text(left, one) != arguments_text(right, other):
                return "arguments"
            is_same = left.view.call_state(one) == right.view.call_state(other)
            return "" if is_same and self._are_alike(_result(left, one), _result(right, other)) else "result"
        if isinstance(one, TurnEnding) and isinstance(other, TurnEnding):
            if left.view.turn_state(one.turn) != right.view.turn_state(other.turn):
                return "outcome"
            return "" if self._are_alike(_reply(left, one), _reply(right, other)) else "reply"
        return "" if self._are_alike(_input(left, one), _input(right, other)) else "prompt"

    def _are_alike(self, one: object, other: object) -> bool:
        """Whether two contents are equal, ignoring each session's own id, directory and timings."""
        return one == other or content_text(self.left.scene, one) == content_text(self.right.scene, other)


def _version(side: Side, turn: Turn | None) -> Hashable:
    """A cache key for a turn; None if the turn may still change."""
    if turn is None:
        return ()
    return None if turn is side.view.last_turn or side.is_cut(turn) else (turn, side.view.last_step(turn))


def portable(scene: Scene, text: str) -> str:
    """The text without what always differs between sessions: directory, id and tool timings."""
    session = scene.session
    if cwd := (session.state.cwd or "").rstrip("/"):
        text = text.replace(f"{cwd}/", "").replace(cwd, ".")
    text = text.replace(session.id, "SESSION")
    return _TIMING.sub("", text) if "Wall time" in text else text


def content_text(scene: Scene, content: object) -> str:
    """Content as comparable text, with a checksum in place of each piece of media."""
    media = (f"\n[{kind} {crc32(dump_json(part)):08x}]" for kind, part in media_of(content))
    return portable(scene, text_of(content)) + "".join(media)


def input_text(scene: Scene, part: Part) -> str:
    return content_text(scene, _input(scene, part))


def arguments_text(scene: Scene, call: Call) -> str:
    arguments = scene.bodies.request(call, scene.view.at).arguments
    named = sorted(arguments.items()) if isinstance(arguments, dict) else [("arguments", arguments)]
    lines = (
        f"{name}: {value if isinstance(value, str) else dump_json(value).decode()}" for name, value in named
    )
    return portable(scene, "\n".join(lines))


def outcome_text(scene: Scene, part: Call | TurnEnding) -> str:
    """A call's result, or a turn's last reply."""
    return content_text(scene, _reply(scene, part) if isinstance(part, TurnEnding) else _result(scene, part))


def _reply(scene: Scene, close: TurnEnding) -> str:
    return reply_text(scene.view, scene.bodies, close.reply) if close.reply else ""


def _input(scene: Scene, part: Part) -> list[Json]:
    return scene.bodies.input(part.input_line if isinstance(part, Turn) else part.line).content


def _result(scene: Scene, call: Call) -> list[Json]:
    return scene.bodies.result(call.result_line).content if scene.view.has(call.result_line) else []


def _prompt_key(side: Side, turn: Turn) -> Hashable:
    return (side.is_cut(turn), turn.origin, portable(side.scene, turn.label))


def _part_key(side: Side, part: Steer | Call) -> Hashable:
    return _tool(part), portable(side.scene, part.label)


def _tool(part: Steer | Call) -> str:
    return part.name if isinstance(part, Call) else ""


def _parts(side: Side, turn: Turn | None) -> tuple[list[Steer | Call], TurnEnding | None]:
    if turn is None:
        return [], None
    frames = side.frames(turn)
    if not frames and side.is_cut(turn):
        return [], None
    last = side.view.last_step(turn)
    closing = whole_frames([each for each in frames if not isinstance(each, Steer) and each.step is last])
    said = [each for each in closing if not (isinstance(each, Reply) and each.thinking)]
    reply = said[-1] if said and isinstance(said[-1], Reply) else None
    return [each for each in frames if not isinstance(each, Reply)], TurnEnding(turn, reply)


def _matched(
    left: Sequence[T],
    right: Sequence[T],
    left_keys: Sequence[Hashable],
    right_keys: Sequence[Hashable],
    pair_rest: Callable[[Sequence[T], Sequence[T]], Iterator[tuple[T | None, T | None]]],
) -> Iterator[tuple[T | None, T | None]]:
    """Pair the items with equal keys. `pair_rest` pairs the items between them."""
    for kind, left_start, left_stop, right_start, right_stop in line_edits(left_keys, right_keys):
        ones, others = left[left_start:left_stop], right[right_start:right_stop]
        yield from zip(ones, others, strict=True) if kind == "equal" else pair_rest(ones, others)


def _by_tool(
    left: Sequence[Steer | Call], right: Sequence[Steer | Call]
) -> Iterator[tuple[Steer | Call | None, Steer | Call | None]]:
    return _matched(left, right, [*map(_tool, left)], [*map(_tool, right)], _apart)


def _apart(left: Sequence[T], right: Sequence[T]) -> Iterator[tuple[T | None, T | None]]:
    yield from ((one, None) for one in left)
    yield from ((None, other) for other in right)

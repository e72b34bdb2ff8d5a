"""A journal with branches, and the ways in which it gets damaged."""

import json

from tests.support import fold, rebuild, turns_of
from transcript.wire.lines import LineReader
from vis.demo.builder.session import Journal

BOM = b"\xef\xbb\xbf"
KEPT_PROMPTS = ["first", "third \u2028 ünï 🦀", "fifth"]


def branched(journal=None):
    journal = journal or Journal()
    journal.turn("first", tools=[("Bash", {"command": "ls"}, 'a.py {"type":"turn.prompt","time":1}')])
    journal.turn("second")
    journal.undo()
    journal.turn(KEPT_PROMPTS[1], tools=[("Read", {"path": "a.py"}, "def f(): return {")])
    journal.turn("fourth")
    journal.undo()
    journal.turn("fifth")
    return journal


def line_of(journal, record_type, nth=0):
    return [line for line, record in enumerate(journal.records, 1) if record["type"] == record_type][nth]


def lines_in(data):
    return [line + b"\n" for line in data.removesuffix(b"\n").split(b"\n")]


def spliced(journal, line, change, count=1):
    """The journal's bytes, with `change(*lines)` in place of `count` lines."""
    lines = lines_in(journal.bytes())
    lines[line - 1 : line - 1 + count] = [change(*lines[line - 1 : line - 1 + count])]
    return b"".join(lines)


def read(*chunks):
    """The reader after these reads, the records with their lines, and the damage by line."""
    damage = {}
    reader = LineReader(damage.__setitem__)
    records = [each for chunk in chunks for each in reader.feed(chunk)]
    return reader, [*records, *reader.pause()], damage


def records_in(data):
    return [record for _, record in read(data)[1]]


def strictly_parsed(data):
    return [json.loads(line.decode()) for line in lines_in(data) if line.strip()]


def prompts(data):
    return [turn["prompt"] for turn in turns_of(rebuild(data))]


def flaws(data):
    return [(flaw.line, flaw.code) for flaw in fold(data)[0].tree.flaws.values]


def without_lines(value):
    if isinstance(value, dict):
        return {key: without_lines(each) for key, each in value.items() if key != "line"}
    return [without_lines(each) for each in value] if isinstance(value, list) else value


def mutated(data, rng):
    """The bytes after a few random injuries, and the lines whose own bytes none of them touched."""
    lines = lines_in(data)
    spared = list(lines)
    for index in rng.sample(range(len(lines)), rng.randint(1, 4)):
        line = lines[index]
        at = rng.randrange(1, len(line) - 1)
        nuls = bytes(rng.choice([1, 7, 5000]))
        noise = rng.randbytes(rng.randint(1, 12))
        beside = [line[:-1], nuls + line, line[:-1] + nuls, line[:at] + line, noise + b"\n" + line]
        within = [
            line[:at],
            line[at:],
            line[:at] + b"\n",
            line[:at] + nuls,
            line[:at] + noise + line[at:],
            line[:at] + rng.choice(b'{}[]",:\\\n\xff').to_bytes() + line[at + 1 :],
        ]
        lines[index] = rng.choice(beside + within)
        if lines[index] in within:
            spared[index] = None
    return b"".join(lines), [json.loads(line) for line in spared if line]

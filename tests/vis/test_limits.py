import json
import sys

import pytest

from tests.damaged import KEPT_PROMPTS, branched, lines_in, read, records_in
from tests.support import run_process, turns_of
from transcript.wire import damage, lines
from transcript.wire.damage import MAX_LINE_BYTES

MEMORY_CAP = 400 << 20
RECORD = b'{"type":"turn.cancel","time":5}'
needs_cap = pytest.mark.skipif(sys.platform != "linux", reason="needs sparse files and RLIMIT_AS")


def run_capped(*arguments):
    import resource

    done = run_process(
        *arguments, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP,) * 2)
    )
    assert done.returncode == 0, done.stderr
    return done


def shown(directory):
    done = run_capped("show", directory, "--json")
    return [turn["prompt"] for turn in turns_of(json.loads(done.stdout))], done.stderr


@pytest.fixture
def wire(built):
    branched(built.main)
    built.save()
    yield built.wire()
    for path in built.wire().parent.glob("wire.jsonl*"):
        path.unlink()


@needs_cap
def test_a_journal_that_ends_in_a_gigabyte_of_nuls_is_not_read_into_memory(built, wire):
    with wire.open("r+b") as file:
        file.truncate(1 << 30)
    prompts, warnings = shown(built.directory)
    assert prompts == KEPT_PROMPTS
    assert f"line {built.main.line + 1}: the journal ends in the middle of a record" in warnings


@needs_cap
def test_the_records_after_more_nuls_than_fit_in_memory_are_read_and_repaired(built, wire):
    clean = built.main.bytes()
    at = clean.rindex(b'{"type":"turn.prompt"')
    with wire.open("r+b") as file:
        file.truncate(at)
        file.seek(MEMORY_CAP)
        file.write(clean[at:])
    assert shown(built.directory)[0] == KEPT_PROMPTS
    run_capped("repair", built.directory, "--write")
    assert wire.read_bytes() == clean
    backup = wire.with_name("wire.jsonl.before-repair-1").stat()
    assert backup.st_size == MEMORY_CAP + len(clean) - at
    assert backup.st_blocks * 512 < 10 << 20


@needs_cap
def test_a_line_over_the_limit_is_refused_alone_and_survives_a_repair(built, wire):
    header, _, *rest = lines_in(built.main.bytes())
    with wire.open("wb") as file:
        file.writelines([header, b'{"type":"big","text":"', *[b"x" * (1 << 20)] * 129, b'"}\n', *rest])
        size = file.tell()
        file.write(b"junk\n")
    assert size > MAX_LINE_BYTES
    prompts, warnings = shown(built.directory)
    assert prompts == KEPT_PROMPTS
    assert "line 2: line of more than 128 MB was not read" in warnings
    assert "was not read → left as it is" in run_capped("repair", built.directory, "--write").stdout
    assert wire.stat().st_size == size


@needs_cap
def test_absurd_nesting_is_refused_alone_and_survives_a_repair(built, wire):
    deep = b'{"type":"deep","text":"[{","value":' + b"[" * 2_000_000 + b"]" * 2_000_000 + b"}\n"
    wire.write_bytes(built.main.bytes() + deep + b"[" * 2_000_000 + b"\n")
    prompts, warnings = shown(built.directory)
    assert prompts == KEPT_PROMPTS
    assert f"line {built.main.line + 1}: line is nested too deeply" in warnings
    run_capped("repair", built.directory, "--write")
    assert wire.read_bytes() == built.main.bytes() + deep


@pytest.mark.parametrize(
    ("line", "unparsable", "numbers"),
    [
        (b'{"type":"big","text":"%s"}\r\n', False, 1),
        (b'{"type":"big","text":"%s"}', False, 1),
        (b'{"type":"big","text":"%s\n', True, 1),
        (b'{"type":"big","text":"%s\0"}\n', True, 1),
        (b"%s\n", True, 0),
    ],
)
def test_a_line_over_the_limit_is_judged_by_its_ends(monkeypatch, line, unparsable, numbers):
    monkeypatch.setattr(lines, "MAX_LINE_BYTES", 100)
    data = line % (b"x" * 500)
    reader, records, found = read(*(data[at : at + 7] for at in range(0, len(data), 7)))
    assert (records, found[1].code, found[1].unparsable) == ([], "line_too_long", unparsable)
    assert (reader.numbering.last_number(1), reader.torn) == (numbers, False)


@pytest.mark.parametrize(
    "unit", [b'{"', b'{"a":', b'{"a":[1,', b'{"a":1}', b"{ ", b'"\\', b"x\0", b'{"a":"{",']
)
def test_recovery_passes_over_a_hostile_line_a_bounded_number_of_times(monkeypatch, unit):
    decode, scanned = damage._decoder.raw_decode, []

    def counting(text, idx=0):
        end = len(text)
        try:
            value, end = decode(text, idx)
        except json.JSONDecodeError as error:
            end = error.pos
            raise
        finally:
            scanned.append(end - idx)
        return value, end

    monkeypatch.setattr(damage._decoder, "raw_decode", counting)
    line = unit * 20_000 + RECORD + b"\n"
    assert records_in(line) == [json.loads(RECORD)]
    assert sum(scanned) < 40 * len(line)


def test_a_journal_without_any_line_feed_keeps_every_record():
    journal = branched()
    assert records_in(journal.bytes().replace(b"\n", b"\r") * 50) == journal.records * 50

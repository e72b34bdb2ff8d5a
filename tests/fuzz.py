"""Coverage-guided fuzzing: `python -m tests.fuzz journal|shell -max_total_time=600`."""

import ast
import random
import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["transcript"]):
    from tests.mutation import fold_live_and_cold, mutated
    from tests.stories import random_journal
    from tests.support import fold
    from tests.transcript.shell import test_shell
    from transcript.context.model_context import ContextFold
    from transcript.context.replay import entry_json, replay
    from transcript.history.view import View
    from transcript.shell import outcomes, proofs, reads, risks, writes
    from transcript.shell.parse import parse
    from transcript.values import dump_json
    from transcript.wire.lines import decode_line

MAX_BYTES = 24_000


def exercise_journal(data):
    live, cold = fold_live_and_cold(data, [len(data) * part // 4 for part in (1, 2, 3)])
    assert live == cold
    folded, bodies = fold(data)
    for line in (folded.tree.line, folded.tree.line // 2):
        ContextFold(bodies).at(View(folded.tree, line, running=False))
    history = replay(View(folded.tree, folded.tree.line, running=False), bodies)
    dump_json([entry_json(entry) for entry in history.entries])


def mutate_journal(data, max_size, seed):
    """Most changes of bytes only break a line, so also change fields, and move whole lines."""
    rng, lines = random.Random(seed), data.splitlines(keepends=True) or [b"\n"]
    index, choice = rng.randrange(len(lines)), rng.randrange(5)
    if choice == 0 and (records := decode_line(lines[index])):
        lines[index] = mutated(records, rng, 1)
    elif choice == 1:
        lines.insert(rng.randrange(len(lines)), lines[index])
    elif choice == 2:
        del lines[index]
    elif choice == 3:
        lines[index] = atheris.Mutate(lines[index], 2 * len(lines[index]) + 20)
    else:
        return atheris.Mutate(data, max_size)
    return b"".join(lines)[:max_size]


def journal_seeds():
    return [random_journal(number, turns=3).bytes()[:MAX_BYTES] for number in range(60)]


def exercise_shell(data):
    """Ask every question about a command. The text after a NUL is its output."""
    text, _, output = data.decode(errors="surrogateescape").partition("\0")
    script = parse(text)
    for status in (0, 1, None):
        check = outcomes.check_result(script, status, lambda: output)
        outcomes.commands_that_worked(script, status, check)
        if check:
            outcomes.summary_line(output, check.outcome)
    for command in script.commands:
        for question in (writes.writes_of, writes.discards_of, writes.git_storage, reads.files_read):
            question(command)
    for question in (proofs.what_it_proves, proofs.is_inline_script, writes.removes_files, reads.waits):
        question(text)
    is_risky = bool(risks.risks_of(script, test_shell.Project()))
    assert risks.may_be_risky(script) or not is_risky
    if reads.plainly_looks(text):
        assert not any([is_risky, outcomes.checks_in(script), *map(writes.writes_of, script.commands)])


def shell_seeds():
    """Every text in the parser's tests, alone and as the output of a check."""
    nodes = ast.walk(ast.parse(Path(test_shell.__file__).read_bytes()))
    texts = [node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)]
    return [start + text.encode(errors="replace") for text in texts for start in (b"", b"pytest | tail\0")]


TARGETS = {
    "journal": (journal_seeds, exercise_journal, {"custom_mutator": mutate_journal}),
    "shell": (shell_seeds, exercise_shell, {}),
}

if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[1] not in TARGETS:
        sys.exit(__doc__)
    seeds, exercise, options = TARGETS[sys.argv.pop(1)]
    with tempfile.TemporaryDirectory() as folder:
        for number, seed in enumerate(seeds()):
            Path(folder, str(number)).write_bytes(seed)
        atheris.Setup([sys.argv[0], f"-max_len={MAX_BYTES}", *sys.argv[1:], folder], exercise, **options)
        atheris.Fuzz()

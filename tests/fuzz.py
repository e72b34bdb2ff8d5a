"""Coverage-guided fuzzing of the reader and the folds: `python -m tests.fuzz -max_total_time=600`."""

import random
import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["transcript"]):
    from tests.mutation import fold_live_and_cold, mutated
    from tests.stories import random_journal
    from tests.support import fold
    from transcript.context.model_context import ContextFold
    from transcript.context.replay import entry_json, replay
    from transcript.history.view import View
    from transcript.values import dump_json
    from transcript.wire.lines import decode_line

MAX_BYTES = 24_000


def exercise(data):
    live, cold = fold_live_and_cold(data, [len(data) * part // 4 for part in (1, 2, 3)])
    assert live == cold
    folded, bodies = fold(data)
    for line in (folded.tree.line, folded.tree.line // 2):
        ContextFold(bodies).at(View(folded.tree, line, running=False))
    history = replay(View(folded.tree, folded.tree.line, running=False), bodies)
    dump_json([entry_json(entry) for entry in history.entries])


def mutate(data, max_size, seed):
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


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as seeds:
        for number in range(60):
            Path(seeds, str(number)).write_bytes(random_journal(number, turns=3).bytes()[:MAX_BYTES])
        atheris.Setup([*sys.argv, f"-max_len={MAX_BYTES}", seeds], exercise, custom_mutator=mutate)
        atheris.Fuzz()

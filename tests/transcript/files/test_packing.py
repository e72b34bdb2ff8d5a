import random

import pytest

from transcript.files.packing import Packer, unpacked


@pytest.mark.parametrize("seed", range(6))
def test_every_version_comes_back_whole(seed):
    dice, packer = random.Random(seed), Packer()
    data = dice.randbytes(40_000) if seed % 2 else b"same\n" * 8000
    for _ in range(100):
        at, sizes = dice.randint(0, len(data)), dice.choices([0, 1, 50, 3000, 30_000], k=2)
        data = data[:at] + dice.choice([data, dice.randbytes(3000)])[: sizes[0]] + data[at + sizes[1] :]
        assert unpacked(packer.pack(data)) == data

import random

import pytest

from tests.mutation import mutated
from tests.stories import random_journal
from tests.support import demo_directory
from tests.walk import walk


@pytest.mark.parametrize("seed", range(2))
async def test_no_key_raises_on_the_demo(home, seed):
    await walk(demo_directory(home), seed, 30)


@pytest.mark.parametrize("seed", range(4))
async def test_no_key_raises_on_a_journal_with_odd_fields(built, seed):
    built.save()
    built.wire("main").write_bytes(mutated(random_journal(seed).records, random.Random(seed), 60))
    await walk(built.directory, seed, 20)

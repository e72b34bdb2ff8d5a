import pytest

from tests.support import drive, run, run_json
from vis.demo.builder.session import usage

PRICES = "[prices.coder]\ninput = 2\ncached = 0.5\ncache_write = 3\noutput = 10\n"
SPENT = usage(1_000_000, 100_000, 4_000_000) | {"inputCacheCreation": 1_000_000}
"""2 + 1 + 2 + 3 at those prices."""


def money(amount, *unpriced, currency="$"):
    return {"amount": amount, "currency": currency, "unpriced_models": list(unpriced)}


@pytest.fixture
def two_models(built):
    built.main.turn("Work", usage=SPENT)
    built.main.add("usage.record", model="other", usage=usage(500), usageScope="session")
    return built.save()


def test_every_command_gives_the_same_money(built, home, configure):
    configure(PRICES)
    built.main.turn("First", usage=SPENT)
    built.main.undo()
    built.main.turn("Second", usage=usage(500_000, 0))
    directory = built.save()
    assert run_json("stats", directory)["total"]["money"] == money(9)
    assert run_json("usage", "--home", home)["money"] == money(9)
    sides = run_json("compare", directory)
    assert (sides["left"]["money"], sides["right"]["money"]) == (money(8), money(1))
    profile = run_json("profile", directory)
    assert profile["money"] == run_json("profile", "--home", home)["money"] == money(8)  # without output
    assert sum(item["money"] for item in profile["items"]) == pytest.approx(8)
    assert "$9.00" in run("stats", directory).stdout
    assert "$9.00" in run("usage", "--home", home).stdout
    assert "$8.00" in run("compare", directory).stdout
    assert "$8.00" in run("profile", directory).stdout


def test_a_model_without_a_price_is_named_and_is_not_free(two_models, home, configure):
    configure(PRICES)
    stats = run_json("stats", two_models)
    assert stats["total"]["money"] == money(8, "other")
    assert stats["money_by_model"] == {"coder": money(8), "other": money(None, "other")}
    for arguments in (("stats", two_models), ("profile", two_models), ("usage", "--home", home)):
        text = run(*arguments).stdout
        assert ".00+?" in text
        assert "no price for other" in text


def test_without_prices_there_is_no_money(two_models, home):
    assert run_json("stats", two_models)["total"]["money"] is None
    assert "money" not in run("stats", two_models).stdout + run("usage", "--home", home).stdout


@pytest.mark.parametrize("options", [(), ("--by", "model")])
def test_usage_counts_requests(two_models, home, options):
    found = run_json("usage", "--home", home, *options)
    assert found["requests"] == sum(row["requests"] for row in found["rows"]) == 2


def test_cache_writes_cost_as_much_as_input_unless_priced(two_models, configure):
    configure('currency = "EUR"\n' + PRICES.replace("cache_write = 3\n", ""))
    assert run_json("stats", two_models)["total"]["money"] == money(7, "other", currency="EUR")
    assert "7.00 EUR" in run("stats", two_models).stdout


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (PRICES.replace("cached", "cahced"), "line 3: unknown price 'cahced'; did you mean 'cached'?"),
        (PRICES.replace("= 10", '= "$10"'), "line 5: output must be the price"),
        (PRICES.replace("= 10", "= -1"), "line 5: output must be the price"),
        (PRICES.replace("= 10", "= nan"), "line 5: output must be the price"),
        ("\n" + PRICES.replace("output = 10\n", ""), "line 2: coder has no price for output"),
        ("\n" + PRICES.replace("coder", "k2.5"), 'line 2: a name with a dot needs quotes: [prices."k2.5"]'),
        ("[prices]\ninput = 2", "line 2: prices belong to a model"),
        ("\ncurrency = 1", "line 2: currency must be"),
    ],
)
def test_a_mistake_names_its_line(two_models, configure, text, message):
    configure(text)
    assert message in str(run("stats", two_models).exception)


async def test_the_app_shows_money(two_models, configure):
    configure(PRICES)
    async with drive(two_models) as app:
        await app.press("4")
        assert "money  $8.00+?  no price for other" in app.text
        await app.press("$")
        assert "$7.00+?" in app.text
        await app.press("s", "ctrl+t")
        await app.until("$8.00+?")

import pytest

from tests.support import run_json
from vis.demo.builder.session import usage

WORDS = "word " * 20_000


def savings(built):
    return {each["code"]: each for each in run_json("profile", built.save())["savings"]}


def with_tools(built, *names):
    built.main.turn("Start", usage=usage(1000))
    built.main.add(
        "tools.settled", tools=[{"name": name, "description": WORDS, "parameters": {}} for name in names]
    )


def test_tools_of_kimi_code_that_were_never_called(built):
    with_tools(built, "Cron", "Read")
    built.main.prompt("Go")
    built.main.tool("Read", {"path": "a"}, usage=usage(60_000))
    finding = savings(built)["unused_tools"]["finding"]
    assert "never called (Cron" in finding
    assert "Read" not in finding


def test_unused_tools_of_a_server_that_was_used(built):
    with_tools(built, "mcp__crm__find", "mcp__crm__drop")
    built.main.prompt("Go")
    built.main.tool("mcp__crm__find", {}, usage=usage(60_000))
    found = savings(built)
    assert found["unused_mcp_tools"]["finding"] == "1 tool of MCP server crm never called (drop)"
    assert "unused_mcp_server" not in found


@pytest.mark.parametrize(("later_turns", "is_saving"), [(3, False), (12, True)])
def test_a_large_result_that_stayed_for_long(built, later_turns, is_saving):
    built.main.prompt("Look")
    built.main.tool("Bash", {"command": "cat log"}, WORDS, usage=usage(1000, 10))
    built.main.step(usage(30_010, 10, 1000))
    built.main.reply("Done")
    built.main.end_turn()
    for number in range(later_turns):
        built.main.turn("More", usage=usage(20, 10, 31_010 + 20 * number))
    found = savings(built)
    assert ("large_result" in found) == is_saving
    if is_saving:
        assert found["large_result"]["finding"].endswith("30k tokens from Bash cat log")
        assert found["large_result"]["tokens"] == 13 * 30_000


@pytest.mark.parametrize(("text", "is_saving"), [("Be brief.", False), (WORDS, True)], ids=["small", "large"])
def test_a_large_agents_md(built, text, is_saving):
    built.main.reminder(text, variant="agents_md_context")
    built.main.turn("Go", usage=usage(40_000))
    assert ("large_agents_md" in savings(built)) == is_saving


@pytest.mark.parametrize(("tokens", "is_saving"), [(500, False), (30_000, True)])
def test_guesses_at_the_next_prompt(built, tokens, is_saving):
    built.main.turn("Go", usage=usage(30_000))
    built.main.add("usage.record", model="coder", usage=usage(tokens), usageScope="prediction")
    assert savings(built).get("predictions", {}).get("tokens") == (tokens if is_saving else None)


@pytest.mark.parametrize(
    ("between", "cause"),
    [
        (lambda main: main.wait(3_600_000), "long pauses"),
        (lambda main: main.add("config.update", modelAlias="other"), "a change of model"),
        (lambda main: None, None),
    ],
)
def test_a_cache_miss_that_the_user_can_avoid(built, configure, between, cause):
    configure("[prices.coder]\ninput = 10\ncached = 2\noutput = 0")
    built.main.turn("One", usage=usage(100_000))
    built.main.turn("Two", usage=usage(0, 10, 100_000))
    between(built.main)
    built.main.turn("Three", usage=usage(100_000))
    found = savings(built).get("cache_miss")
    if cause:
        assert found["finding"].endswith(cause)
        assert (found["tokens"], found["money"]["amount"]) == (100_000, 0.8)
    else:
        assert found is None


def test_prices_decide_the_order(built, configure):
    built.main.turn("One", usage=usage(100))
    built.main.add("usage.record", model="dear", usage=usage(1000), usageScope="session")
    built.main.add("usage.record", model="coder", usage=usage(5000), usageScope="session")

    def costliest():
        return list(run_json("profile", built.save())["items"][0]["models"])

    assert costliest() == ["coder"]
    configure("[prices]\ncoder = {input=1, cached=1, output=1}\ndear = {input=50, cached=1, output=1}")
    assert costliest() == ["dear"]

import pytest

from tests.stories import random_journal
from tests.support import run, run_json


def usage(new, cached=0, written=0):
    return {"inputOther": new, "output": 10, "inputCacheRead": cached, "inputCacheCreation": written}


def one_read(built, *later):
    """A result of 2,000 tokens, and a request for each later usage."""
    built.main.prompt("Look")
    built.main.tool("Read", {"path": "a.py"}, "word " * 1500, usage=usage(1000))
    for each in later:
        built.main.step(each)
        built.main.reply("Done")
        built.main.end_turn()
        built.main.prompt("More")
    return built.save()


def result_item(directory):
    return next(item for item in run_json("profile", directory)["items"] if item["kind"] == "result")


@pytest.mark.parametrize("seed", range(20))
def test_the_items_add_up_to_the_input_in_stats(built, seed):
    directory = built.save()
    built.wire().write_bytes(random_journal(seed).bytes())
    profile, spent = run_json("profile", directory), run_json("stats", directory)["total"]["usage"]
    assert profile["input_tokens"] == sum(spent.values()) - spent["output"]
    for column, name in {
        "new": "inputOther",
        "cached": "inputCacheRead",
        "cache_write": "inputCacheCreation",
    }.items():
        assert (
            sum(each[column] for item in profile["items"] for each in item["models"].values()) == spent[name]
        )


@pytest.mark.parametrize(
    ("third", "expected"),
    [
        (usage(20, 3010), {"new": 2000, "cached": 2000, "cache_write": 0}),
        (usage(3030), {"new": 4000, "cached": 0, "cache_write": 0}),
        (usage(0, 1010, 2020), {"new": 2000, "cached": 0, "cache_write": 2000}),
    ],
)
def test_a_token_is_new_once_unless_the_cache_missed(built, third, expected):
    item = result_item(one_read(built, usage(2010, 1000), third))
    assert (item["tokens"], item["requests"], item["measured"]) == (2000, 2, True)
    (charged,) = item["models"].values()
    assert charged == pytest.approx(expected, abs=1)


def test_what_a_fork_inherited_is_not_charged(built):
    built.main.turn("Before", usage=usage(1000))
    built.main.fork()
    built.main.turn("After", usage=usage(30, 1000))
    profile = run_json("profile", built.save())
    assert profile["input_tokens"] == 1030
    assert {item["requests"] for item in profile["items"]} == {1}


def test_the_text_and_the_stacks_go_from_kind_to_file(built):
    directory = one_read(built, usage(2010, 1000))
    text = run("profile", directory).stdout
    assert text.index("results") < text.index("Read") < text.index("a.py")
    stacks = run("profile", directory, "--collapsed").stdout.splitlines()
    assert any(
        line.startswith("results;Read;a.py;main t0, line") and line.endswith(" 2000") for line in stacks
    )
    assert run_json("profile", directory)["savings"] == []


def test_a_file_that_is_read_again_is_a_saving_unless_a_compaction_dropped_it(built):
    def read(tokens):
        built.main.prompt("Look")
        built.main.tool("Read", {"path": "a.py"}, "word " * 15_000, usage=usage(tokens))
        built.main.step(usage(tokens + 20_000))
        built.main.reply("Done")
        built.main.end_turn()
        return [each["code"] for each in run_json("profile", built.save())["savings"]]

    read(1000)
    built.main.compact("S")
    assert "read_again" not in read(1100)
    assert "read_again" in read(21_200)


def test_an_mcp_server_that_was_never_called_is_a_saving(built):
    built.main.turn("Start")
    tools = [{"name": "mcp__crm__find", "description": "word " * 20_000, "parameters": {}}]
    built.main.add("tools.settled", tools=tools)
    built.main.turn("Go", usage=usage(40_000))
    profile = run_json("profile", built.save())
    assert "mcp__crm__find" in profile["never_called"]
    assert profile["savings"][0]["finding"] == "The MCP server crm was never called"


def test_without_a_session_it_adds_up_the_home(built, home):
    total = run_json("profile", one_read(built, usage(2010, 1000)))["input_tokens"]
    whole = run_json("profile", "--home", home)
    assert whole["input_tokens"] == sum(item["carried"] for item in whole["items"]) == total
    assert run_json("profile", "--home", home, "--project", built.setting.cwd)["input_tokens"] == total
    assert run_json("profile", "--home", home, "--project", home)["input_tokens"] == 0
    assert run_json("profile", "--home", home, "--since", "2999-01-01")["input_tokens"] == 0


def test_what_is_in_every_request_is_named_by_its_agent_and_first_step(built):
    stacks = run("profile", one_read(built), "--collapsed").stdout
    assert "system prompt;main, from t0.1 " in stacks
    assert "tool definitions;Read;main, from t0.1 " in stacks


def test_with_no_price_for_any_model_there_is_no_money_column(built, tmp_path, monkeypatch):
    (tmp_path / "prices.toml").write_text("[prices.other]\ninput = 1\ncached = 1\noutput = 1\n")
    monkeypatch.setenv("KIMI_VIS_CONFIG", str(tmp_path / "prices.toml"))
    text = run("profile", one_read(built)).stdout
    assert "no price for" in text
    assert "?" not in text

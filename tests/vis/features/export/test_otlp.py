from pathlib import Path

import pytest

from tests.support import run
from tests.vis.features.export.test_formats import spans_of
from tests.vis.session.test_totals import predict, tokens
from vis.features.export import otlp


def chats(exported, built):
    spans = spans_of(exported(built.save(), "json")[1])
    return [span for span in spans if span["gen_ai.operation.name"] == "chat"]


def test_a_fork_leaves_inherited_tokens_to_its_parent(built, exported):
    built.main.turn("one", usage=tokens(600))
    predict(built.main, 50)
    built.main.fork()
    built.main.turn("two", usage=tokens(100) | {"inputCacheCreation": 7})
    *inherited, own = chats(exported, built)
    assert [[key for key in span if ".usage." in key] for span in inherited] == [[], []]
    assert (own["gen_ai.usage.input_tokens"], own["gen_ai.usage.cache_write.input_tokens"]) == ("107", "7")


def test_a_prediction_is_named_and_lies_under_its_turn(built, exported):
    built.main.turn("one")
    predict(built.main, 50)
    step, prediction = chats(exported, built)
    assert (prediction["kimi_vis.request"], prediction["parentSpanId"]) == (
        "prompt_prediction",
        step["parentSpanId"],
    )


@pytest.mark.parametrize(
    ("fields", "is_kimis", "expected"),
    [
        ({"provider": "my-proxy", "protocol": "anthropic"}, False, "anthropic"),
        ({"provider": "kimi"}, False, "moonshot_ai"),
        ({"provider": "managed", "protocol": "openai"}, True, "moonshot_ai"),
    ],
)
def test_every_request_names_its_provider(built, exported, fields, is_kimis, expected):
    built.main.prompt("one")
    built.main.say("Done.")
    end = {"type": "step.end", "turnId": "0", "step": 1, "finishReason": "end_turn", "model": "m", **fields}
    built.main.add("context.append_loop_event", event=end)
    built.main.add("turn.ended", turnId=0, reason="completed", modelSteps=[{"model": "m", "isKfc": is_kimis}])
    built.main.compact("A summary")
    built.main.prompt("two")
    built.main.step()
    assert [span["gen_ai.provider.name"] for span in chats(exported, built)] == [expected] * 3


@pytest.fixture
def long_story(built, monkeypatch):
    for number in range(12):
        built.main.turn(f"Prompt {number}", "word " * (9000 if number == 5 else 200))
    monkeypatch.setattr(otlp, "MAX_REQUEST_BYTES", 16_000)
    return built.save()


def test_a_large_export_is_split_into_requests_that_fit(long_story, exported):
    texts = [Path(path).read_text("utf-8") for path in exported(long_story, "json")[2]["paths"]]
    spans = [span for text in texts for span in spans_of(text)]
    assert (len(texts) > 2, max(map(len, texts)) < 16_200) == (True, True)
    assert len({span["spanId"] for span in spans}) == 24
    assert [
        span["kimi_vis.turn"] for span in spans if "kimi_vis.truncated" in span and "kimi_vis.turn" in span
    ] == ["t5"]
    assert exported(long_story, "json")[2]["paths"][1].endswith("out.part2.json")


def test_a_part_never_replaces_another_file(long_story, tmp_path):
    mine = tmp_path / "out.part3.json"
    mine.write_text("mine")
    result = run("export", long_story, "-o", tmp_path / "out.json", "--force")
    assert "that file exists" in str(result.exception)
    assert (mine.read_text(), list(tmp_path.glob("*out*"))) == ("mine", [mine])


def test_a_page_names_predictions(built, exported):
    built.main.turn("one", usage=tokens(600))
    predict(built.main, 200)
    for options in ((), ("--turn", "0")):
        assert "went on predicting the next prompt" in exported(built.save(), "md", *options)[1]

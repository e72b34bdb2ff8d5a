import pytest

from tests.vis.features.export.test_formats import spans_of
from tests.vis.session.test_totals import predict, tokens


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

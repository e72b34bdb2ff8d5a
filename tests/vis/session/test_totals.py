"""What a total of tokens holds and lacks: predictions of the next prompt, and unmetered requests."""

import pytest

from tests.support import open_session, run, run_json, turns_of
from transcript.history.delta import Delta
from transcript.history.view import View

THINKING_ONLY = {"errorName": "empty_response", "errorMessage": "The reply had only thinking"}
OVERLOADED = {"errorName": "overloaded", "errorMessage": "Busy", "statusCode": 503}


def tokens(count):
    return {"inputOther": count, "output": 0, "inputCacheRead": 0, "inputCacheCreation": 0}


def predict(main, count):
    return main.add("usage.record", model=main.setting.model, usage=tokens(count), usageScope="prediction")


def test_a_prediction_is_named_and_belongs_to_the_turn_before(built, home):
    built.main.turn("one", usage=tokens(600))
    predict(built.main, 300)
    built.main.turn("two", usage=tokens(100))
    directory = built.save()
    first, second = turns_of(run_json("show", directory))
    assert first["predictionUsage"] == first["overheadUsage"]
    assert (first["predictionUsage"]["inputTokens"], "overheadUsage" in second) == (300, False)
    assert run_json("stats", directory)["total"]["prediction_tokens"] == 300
    for by in ("day", "model"):
        assert run_json("usage", "--home", home, "--by", by)["rows"][0]["prediction_tokens"] == 300
    for command in (["stats", directory], ["show", directory], ["usage", "--home", home]):
        assert "300 (30%) went on predicting the next prompt" in run(*command).stdout


def test_a_prediction_that_is_recorded_late_revises_its_own_turn(built):
    built.main.turn("one")
    built.main.prompt("two")
    line = predict(built.main, 300)
    tree = open_session(built.save()).present("main").tree
    before, after = (View(tree, at, running=True) for at in (line - 1, line))
    assert [after.turn_overhead(turn).total for turn in after.turns] == [300, 0]
    assert before.turn_overhead(before.turns[0]).total == 0
    assert after.turns[0] in Delta(before, after).turns


def unmetered(built):
    total = run_json("stats", built.save())["total"]
    return total["unmetered_requests"], total["unmetered_unsure"]


def resend(main, cause):
    main.wait(500)
    if cause:
        main.log("llm request failed; retrying", "WARN", turnStep="0.1", delayMs=1000, **cause)
    main.retry()
    main.wait(500)


@pytest.mark.parametrize(
    ("cause", "expected"), [(THINKING_ONLY, (2, 0)), (OVERLOADED, (0, 0)), (None, (2, 2))]
)
def test_a_retry_is_unmetered_unless_the_provider_refused_it(built, cause, expected):
    built.main.prompt("go")
    built.main.step()
    resend(built.main, cause)
    resend(built.main, cause)
    built.main.reply("Done.")
    built.main.end_turn()
    assert unmetered(built) == expected
    said = f"not counted: {'' if cause else 'up to '}2 answered requests with no usage on record"
    for command in ("stats", "show"):
        assert (said in run(command, built.directory).stdout) == (cause is not OVERLOADED)


@pytest.mark.parametrize(("cause", "expected"), [(THINKING_ONLY, (2, 1)), (OVERLOADED, (0, 0))])
def test_the_last_failure_speaks_for_attempts_with_no_cause(built, cause, expected):
    built.main.prompt("go")
    built.main.step()
    resend(built.main, None)
    built.main.log("llm request failed", "WARN", turnStep="0.1", **cause)
    built.main.end_turn(error="It failed")
    assert unmetered(built) == expected
    built.main.fork()
    assert unmetered(built) == (0, 0)


def test_a_refused_summary_is_unmetered(built):
    built.main.turn("one")
    built.main.add("full_compaction.begin", source="manual")
    for _ in range(2):
        built.main.log("llm request", requestKind="full_compaction")
        built.main.wait(900)
    built.main.log(
        "llm request failed", requestKind="full_compaction", errorName="CompactionInvalidSummaryError"
    )
    built.main.add("full_compaction.cancel", error={"code": "compaction.failed"})
    assert unmetered(built)[0] == 2


def test_a_reply_that_was_cut_off_is_unmetered(built):
    built.main.prompt("go")
    built.main.step()
    event = {"type": "content.part", "turnId": "0", "step": 1, "part": {"type": "text", "text": "Half a"}}
    built.main.add("context.append_loop_event", event=event)
    built.main.cancel()
    assert unmetered(built) == (1, 0)


def test_a_failure_that_is_logged_after_the_last_record_is_the_cause(home, built):
    built.main.generation = 1
    built.main.prompt("go")
    built.main.step()
    built.main.wait(4000)
    built.main.log("llm request failed", "WARN", turnStep="0.1", **OVERLOADED)
    built.main.log("turn failed", "ERROR", turnId=0)
    assert [turn["error"] for turn in turns_of(run_json("show", built.save()))] == ["503 Busy"]

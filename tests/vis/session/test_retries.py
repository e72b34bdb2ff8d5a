"""Retries and failures, from the journals and the session log together."""

import random
import re

import pytest

from tests.support import open_session, run, run_json, turns_of
from vis.demo.builder.session import START, SessionBuilder
from vis.features.problems.finder import SessionProblems


def cause(message):
    """Without what came of it."""
    return re.sub(r" \((got through|went on|its turn|it cost).*\)$", "", message)


def found(built, code="provider_retry"):
    problems = run_json("check", built.save())
    return [
        (each["agent_id"], each["at"], cause(each["message"])) for each in problems if each["code"] == code
    ]


def places(built, code="provider_retry"):
    return [each[:2] for each in found(built, code)]


def parallel(home, count=2, generation=4):
    """Subagents that have each sent the request of their step 0.1."""
    built = SessionBuilder(home, generation=generation)
    built.main.turn("Delegate")
    agents = [built.agent(f"agent-{number}") for number in range(count)]
    for agent in agents:
        agent.prompt("Work")
        agent.step()
        agent.wait(10)
    return built, *agents


def finish(agent, after=300):
    agent.wait(after)
    agent.say("Done")
    agent.end_turn()


def asking(home, generation):
    built = SessionBuilder(home, generation=generation)
    built.main.prompt("Go")
    built.main.step()
    built.main.wait(50)
    return built, built.main


def without_log(built):
    (built.save() / "logs/kimi-code.log").unlink()
    return built


@pytest.mark.parametrize("generation", [1, 2, 3, 4])
@pytest.mark.parametrize("retrying", [0, 1])
@pytest.mark.parametrize("finishing_first", [0, 1])
def test_a_retry_goes_to_the_parallel_agent_that_made_it(home, generation, retrying, finishing_first):
    built, *agents = parallel(home, generation=generation)
    agents[retrying].retry()
    finish(agents[finishing_first])
    finish(agents[1 - finishing_first])
    [(agent_id, at, message)] = found(built)
    assert (agent_id, at, "cannot be told" in message) == (f"agent-{retrying}", "t0.1", False)
    for number in (0, 1):
        [turn] = turns_of(run_json("show", built.directory, "--agent", f"agent-{number}"))
        assert ("retry" in turn["steps"][0]) == (number == retrying)


def test_an_agent_that_reaches_a_step_late_has_not_retried(home):
    built, first, second = parallel(home)
    calls = [agent.call("Bash", {"command": "make"}) for agent in (first, second)]
    for agent, call in zip((first, second), calls, strict=True):
        agent.wait(70_000)
        agent.result(call)
        agent.step()
    assert found(built) == []


def test_a_retry_is_found_after_another_agent_has_finished(home):
    built, first, second = parallel(home)
    finish(first)
    second.result(second.call("Read", {"path": "a"}))
    second.step()
    second.retry()
    finish(second)
    assert places(built) == [("agent-1", "t0.2")]


def test_a_retry_whose_agent_cannot_be_told_says_so_until_it_can(home):
    built, first, second = parallel(home)
    session = open_session(built.save(), clock=lambda: built.main.now)
    session.load_all()
    second.retry()
    [(_, _, message)] = found(built)
    assert message.endswith("the agent cannot be told: this one or agent-1")

    def followed():
        built.save()
        session.refresh(["main"])
        session.refresh()
        problems = SessionProblems(session).at(session.agents["main"].scene)
        return [(each.agent_id, cause(each.message)) for each in problems if each.code == "provider_retry"]

    assert followed() == [("agent-0", message)]
    finish(first)
    finish(second)
    assert followed() == [("agent-1", "request retried: cause not logged")]


@pytest.mark.parametrize("seed", range(12))
def test_every_retry_of_a_swarm_is_listed_once_and_never_with_a_wrong_agent_as_fact(home, seed):
    chance = random.Random(seed)
    built, *waiting = parallel(home, 4)
    made = dict.fromkeys(built.journals, 0)
    while waiting:
        agent = chance.choice(waiting)
        if chance.random() < 0.5:
            agent.retry(delay_ms=chance.randint(500, 3000))
            made[agent.agent_id] += 1
        else:
            finish(agent, chance.randint(10, 2000))
            waiting.remove(agent)
    listed = found(built)
    certain = [agent_id for agent_id, _, message in listed if "cannot be told" not in message]
    assert len(listed) == sum(made.values())
    assert all(certain.count(agent_id) <= count for agent_id, count in made.items())


def test_a_subagent_that_died_with_its_process_casts_no_doubt(home):
    built, _ = parallel(home, 1)
    built.main.prompt("Killed")
    built.main.step()
    built.main.wait(60_000)
    built.main.turn("Resumed")
    later = built.agent("agent-1")
    later.prompt("Work")
    later.step()
    later.retry()
    assert found(built) == [("agent-1", "t0.1", "request retried: cause not logged")]


@pytest.mark.parametrize(
    ("entry", "fields", "expected"),
    [
        ("provider rejected request structure; resending with strict projection", {}, "structure"),
        ("provider rejected request as too large; resending with degraded media", {}, "degraded media"),
        ("llm request failed; retrying indefinitely", {"errorMessage": "no", "statusCode": 429}, "429 no"),
    ],
)
def test_a_logged_cause_goes_to_the_retry_that_follows_it(home, entry, fields, expected):
    built, main = asking(home, 4)
    main.retry()
    main.wait(20)
    main.log(entry, "WARN", turnStep="0.1", **fields)
    assert expected in found(built)[-1][2]
    main.retry(delay_ms=10)
    finish(main)
    assert [expected in message for _, _, message in found(built)] == [False, True]


def test_recorded_attempts_are_retries_without_a_log(home):
    built, main = asking(home, 1)
    for attempt in ({}, {"attempt": "2/10"}, {"attempt": "3/10"}):
        main.add("llm.request", kind="loop", turnStep="0.1", **attempt)
        main.wait(500)
    main.add("llm.request", kind="compaction")
    finish(main)
    assert places(without_log(built)) == [("main", "t0.1")] * 2
    retry = turns_of(run_json("show", built.directory))[0]["steps"][0]["retry"]
    assert (retry["nextAttempt"], retry["maxAttempts"]) == (3, 10)


def test_a_step_after_an_error_is_a_retry_with_the_logged_cause(home):
    built, main = asking(home, 2)
    main.retry("429 slow")
    main.retry("500 broken", status=500)
    finish(main)
    assert [message.split(": ")[1] for _, _, message in found(built)] == ["429 slow", "500 broken"]
    assert places(without_log(built)) == [("main", "t0.1"), ("main", "t0.2")]


@pytest.mark.parametrize("generation", [2, 3, 4])
def test_a_request_refused_as_too_long_is_an_overflow_and_no_retry(home, generation):
    built, main = asking(home, generation)
    name = "context_overflow" if generation == 4 else "APIContextOverflowError"
    main.log("llm request failed", "WARN", turnStep="0.1", errorName=name, errorMessage="300k of 256k")
    if generation < 4:
        main.end_step("error")
    main.add("full_compaction.begin", source="auto")
    main.add("full_compaction.complete")
    if generation == 4:
        main.end_step("interrupted")
    main.step()
    finish(main)
    assert found(built, "context_overflow") == [("main", "t0.1", "request refused as too long: 300k of 256k")]
    assert found(built) == found(built, "step_error") == []
    assert run("show", built.directory).stdout.count("refused as too long  ") == 1
    [(_, at, message)] = found(without_log(built), "context_overflow")
    assert "refused as too long (inferred)" in run("show", built.directory).stdout
    assert (at, "inferred" in message, found(built)) == ("t0.1", True, [])


def test_an_old_turn_that_failed_has_its_cause_and_is_not_interrupted(home):
    built, main = asking(home, 1)
    main.unsaved_log.append(
        (main.now, "ERROR turn failed  turnId=0\n  APIStatusError: 401 bad key\n    at x")
    )
    assert found(built, "turn_failed") == [("main", "t0.1", "turn failed: 401 bad key")]
    assert found(built, "turn_interrupted") == []
    [turn] = turns_of(run_json("show", built.directory))
    assert (turn["state"], turn["error"]) == ("failed", "401 bad key")


def test_a_turn_whose_step_failed_for_good_has_failed_even_without_its_end(home):
    built, main = asking(home, 4)
    main.log("llm request failed", "WARN", turnStep="0.1", errorMessage="busy", statusCode=503)
    main.end_step("error")
    assert [message for _, _, message in found(built, "turn_failed")] == ["turn failed: 503 busy"]


def test_a_long_wait_for_approval_is_not_called_the_end_of_the_process(home):
    built = SessionBuilder(home, generation=3, start=START - 10**10)
    built.main.prompt("Clean up")
    built.main.step()
    request = {"toolCallId": "c1", "toolName": "Bash", "action": "rm -r build"}
    built.main.add("interaction.request", id="a1", kind="approval", toolCallId="c1", request=request)
    for command in ("show", "check"):
        text = run(command, built.save()).stdout
        assert all(words in text for words in ("process unknown", "waiting for approval Bash", " since "))
        assert not any(words in text for words in ("process ended", "interrupted", "no result", "stopped"))


def test_an_old_turn_that_ran_out_of_steps_has_failed(home):
    built, main = asking(home, 1)
    main.result(main.call("Read", {"path": "a"}))
    main.end_step()
    main.log("turn hit max steps", "WARN", turnId=0, steps=1, limit=1)
    main.wait(1000)
    main.turn("Go on")
    assert found(built, "turn_failed") == [("main", "t0.1", "turn failed: turn hit max steps")]


def test_an_old_resend_keeps_the_words_of_the_provider(home):
    built, main = asking(home, 1)
    main.log("provider rejected it; resending with degraded media", "WARN", turnStep="0.1")
    main.retry("413 big", status=413, delay_ms=10)
    finish(main)
    [(_, _, message)] = found(built)
    assert message.endswith("413 big; provider rejected it; resending with degraded media")


def compacting(agent, *entries):
    agent.add("full_compaction.begin", source="auto")
    for entry in entries:
        agent.wait(600)
        agent.log(entry, requestKind="full_compaction", errorMessage="boom")


def test_a_compaction_that_was_retried_and_then_failed(home):
    built = SessionBuilder(home, generation=2)
    built.main.turn("Go")
    compacting(built.main, *["llm request", "llm request failed"] * 2)
    built.main.add("full_compaction.cancel")
    assert [message for _, _, message in found(built)] == ["request retried: compaction: boom"]
    assert [message for _, _, message in found(built, "compaction_failed")] == ["compaction failed: boom"]


def test_compactions_side_by_side_or_in_rounds_are_no_retries(home):
    built, first, second = parallel(home)
    compacting(first, "llm request")
    compacting(second, "llm request", "llm response", "llm request")
    assert found(built) == []

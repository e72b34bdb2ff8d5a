from vis.session.log import LogEntry
from vis.session.retries import Retry, retries


def entry(time: int, kind: str, turn_step: str, **fields: str) -> LogEntry:
    return LogEntry(time, "INFO", f"llm {kind}", {"turnStep": turn_step, **fields}, "")


def test_a_repeated_request_is_a_retry_without_a_cause() -> None:
    log = [entry(0, "config", "0.1"), *(entry(time, "request", "0.1") for time in (1, 1000, 3000))]
    expected = [
        Retry(1000, None, 0, 1, 2, None, None, 1, False),
        Retry(3000, None, 0, 1, 3, None, None, 1, False),
    ]
    assert retries(log) == expected
    assert retries([*log, entry(3400, "response", "0.1", ttftMs="300", streamDurationMs="98")]) == expected


def test_a_failure_tried_again_as_the_next_step() -> None:
    log = [
        entry(1, "request", "1.1"),
        entry(2, "request failed", "1.1", errorMessage="429 slow down"),
        entry(3, "request", "1.2"),
        entry(4, "request failed", "1.2", errorMessage="401"),
        entry(5, "request", "2.1"),
    ]
    assert retries(log) == [Retry(3, None, 1, 2, 2, None, "429 slow down", 1, True)]


def test_a_stated_agent_and_attempt_are_used() -> None:
    log = [
        entry(1, "request", "0.1", agentId="agent-0"),
        entry(2, "request", "0.1"),
        entry(3, "request", "0.1", agentId="agent-0", attempt="2/3"),
    ]
    assert retries(log) == [Retry(3, "agent-0", 0, 1, 2, 3, None, 1, False)]


def test_parallel_subagents_are_never_taken_for_retries() -> None:
    lines = ["config 0.1", "request 0.1"] * 2 + ["response 0.1", "request 0.2"] * 2 + ["response 0.2"] * 2
    log = [entry(time, *line.split()) for time, line in enumerate(lines)]
    assert [retries(log[:end]) for end in range(len(log) + 1)] == [[]] * 11


def test_responses_clear_two_agents_resumed_at_the_same_step() -> None:
    lines = ["request 1.1"] * 2 + ["response 1.1"] * 2
    assert retries(entry(time, *line.split()) for time, line in enumerate(lines)) == []


def test_a_retry_after_a_change_of_configuration() -> None:
    lines = ["request 0.1", "response 0.1", "config 0.2", "request 0.2", "request 0.2"]
    log = [entry(time, *line.split()) for time, line in enumerate(lines)]
    assert [(retry.time, retry.step, retry.attempt) for retry in retries(log)] == [(4, 2, 2)]

"""What a zip keeps of a session, masked and with `--no-text`."""

import json
import random
import string

import pytest

from tests.damaged import mutated
from tests.stories import random_journal
from tests.support import demo_directory, frames_of, run_json, turns_of


def structure(session):
    stats, branches = run_json("stats", session), run_json("branches", session)
    return {
        "tokens": {agent: (each["usage"], each["undone"]) for agent, each in stats["agents"].items()},
        "branches": [(each["name"], each["base"], each["turns"]) for each in branches["branches"]],
        "turns": {
            agent: [
                (
                    turn["ordinal"],
                    turn["line"],
                    [(each["kind"], each.get("agentRefs")) for each in frames_of(turn)],
                )
                for turn in turns_of(run_json("show", session, "--agent", agent))
            ]
            for agent in stats["agents"]
        },
        "damage": [
            (each["code"], each["line"]) for each in run_json("check", session) if each["severity"] == "error"
        ],
    }


def saved(built, data):
    built.save()
    built.wire().write_bytes(data)
    return built.directory


@pytest.mark.parametrize("options", [[], ["--no-text"]])
def test_the_zip_of_the_demo_shows_the_same(home, exported, options):
    session = demo_directory(home)
    assert structure(exported(session, "zip", *options)[0]) == structure(session)


@pytest.mark.parametrize("seed", range(12))
def test_the_zip_of_a_damaged_journal_shows_the_same(built, exported, seed):
    session = saved(built, mutated(random_journal(seed).bytes(), random.Random(seed))[0])
    assert structure(exported(session, "zip", *["--no-text"] * (seed % 3 > 0))[0]) == structure(session)


def with_words(value, rng, word):
    """With the word as a value, in a value or as a key, anywhere at all."""
    if isinstance(value, dict):
        extra = {rng.choice([word, "id", "name", "type", "path", "time"]): rng.choice([word, {word: [word]}])}
        changed = {key: with_words(each, rng, word) for key, each in value.items()}
        return extra | changed if rng.random() < 0.2 else changed
    if isinstance(value, list):
        return [with_words(each, rng, word) for each in value]
    forms = [
        word,
        f"{value}{word}",
        f"{value}.{word}",
        f"/{word}/{word}.md",
        f"task_id: {word}\nstatus: {word}",
    ]
    return rng.choice(forms) if rng.random() < 0.08 else value


@pytest.mark.parametrize("seed", range(12))
def test_no_planted_word_survives_no_text(built, exported, seed):
    rng = random.Random(seed)
    word = "".join(rng.choices(string.ascii_lowercase, k=rng.randint(7, 12)))
    records = map(json.loads, random_journal(seed).bytes().splitlines())
    data = "".join(json.dumps(with_words(record, rng, word)) + "\n" for record in records).encode()
    built.state = {"title": word, "cwd": f"/{word}", "id": word, "custom": {word: word}, "agents": {word: {}}}
    built.file(f"agents/{word}/wire.jsonl", f'{{"type":"human.{word}"}}\n"{word}"\n{word}\n')
    built.file(f"agents/main/tasks/{word}/output.log", word)
    built.file(f"{word}/{word}.json", json.dumps({word: word}))
    line = f"2027-01-02T10:00:00.000Z {word.upper()} llm request {word}  {word}=1 turnStep={word}\n {word}\n"
    built.file("logs/kimi-code.log.1", line)
    session = saved(built, mutated(data, rng)[0])
    session = session.rename(session.with_name(word))
    for suffix in ("html", "md", "zip", "json"):
        _, text, report = exported(session, suffix, "--no-text")
        assert word not in (text + str(report["remarks"])).lower(), suffix


def test_no_text_keeps_equal_things_equal_and_numbers_of_the_user_out(built, exported):
    key = "12345678-1234-1234-1234-123456789abc"
    arguments = {"count": 4111111111111111, "id": "agent-7", "task_id": key, key: 1, "path": f"/{key}"}
    built.main.turn("again", tools=[("mcp__bank__pay", arguments, "ok"), ("Read", {"path": "a"}, "ok")])
    built.main.turn("again")
    built.main.turn("other")
    path, text, _ = exported(built.save(), "zip", "--no-text")
    first, second, third = turns_of(run_json("show", path))
    assert first["prompt"] == second["prompt"] != third["prompt"]
    assert [each["name"][:4] for each in frames_of(first) if each["kind"] == "tool"] == ["text", "Read"]
    assert "4111111111111111" not in text
    assert "agent-7" not in text
    assert key not in text


def test_a_name_with_the_shape_of_a_task_id_does_not_survive(built, exported):
    built.main.turn("Look", tools=[("Read", {"path": "agent-payments/a.py", "resume": "bash-payments"}, "x")])
    assert "payments" not in exported(built.save(), "zip", "--no-text")[1]


def test_no_text_keeps_the_words_of_newer_releases_but_not_the_name_of_a_provider(built, exported):
    built.main.turn("Look")
    origin = {"kind": "injection", "variant": "skills_catalog", "disclosure": {"entryHashes": {"bison": "1"}}}
    built.main.add("context.append_message", message={"role": "user", "content": [], "origin": origin})
    event = {"type": "step.end", "provider": "plan", "protocol": "anthropic"}
    built.main.add("context.append_loop_event", event=event)
    built.main.log("llm request", requestKind="prompt_prediction")
    text = exported(built.save(), "zip", "--no-text")[1]
    assert all(each in text for each in ("skills_catalog", '"protocol":"anthropic"', "=prompt_prediction"))
    assert not any(each in text for each in ('"provider":"plan"', "bison"))

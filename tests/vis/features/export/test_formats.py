import json
from html.parser import HTMLParser

import pytest
from google.protobuf.json_format import ParseDict
from markdown_it import MarkdownIt
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from tests.stories import random_journal
from tests.support import demo_directory, run_json

HOSTILE = (
    '</pre></summary></details></title><script>alert(1)</script><img src="https://example.test/a.png">\n\n'
    '![a](https://example.test/b.png) <iframe src="x"></iframe> \x1b[31m\n\n```"><video>\n<style>\n'
)


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.text += data

    def values(self, attribute):
        return [attributes[attribute] for _, attributes in self.tags if attribute in attributes]


def page(exported, session, suffix):
    text = exported(session, suffix)[1]
    return Page(text if suffix == "html" else MarkdownIt().render(text))


@pytest.mark.parametrize("suffix", ["html", "md"])
def test_session_text_stays_text(built, exported, suffix):
    built.title = HOSTILE
    edit = {"path": HOSTILE, "old_string": HOSTILE, "new_string": HOSTILE * 2}
    tools = [("Bash", {"command": HOSTILE}, HOSTILE, True), ("Edit", edit), (HOSTILE, {HOSTILE: HOSTILE})]
    built.main.turn(HOSTILE, HOSTILE, tools)
    shown = page(exported, built.save(), suffix)
    assert not {"script", "img", "iframe", "video"} & {tag for tag, _ in shown.tags}
    assert "<script>alert(1)</script>" in shown.text
    assert "\x1b" not in shown.text


def test_a_link_in_a_reply_is_written_out(built, exported):
    built.main.turn("Where?", "In **the** [manual](https://example.test/m).")
    shown = page(exported, built.save(), "html")
    assert "In the manual (https://example.test/m)." in shown.text
    assert all(target.startswith("#") for target in shown.values("href"))


@pytest.mark.parametrize("suffix", ["html", "md"])
def test_every_step_of_every_agent_and_branch_has_an_anchor(home, exported, suffix):
    session = demo_directory(home)
    shown, steps = page(exported, session, suffix), spans_of(exported(session, "json")[1])
    anchors = shown.values("id")
    assert len(anchors) == len(set(anchors))
    assert len([each for each in anchors if "." in each]) == sum(
        "kimi_vis.step" in each for each in steps if each["name"].startswith("chat")
    )
    assert {target[1:] for target in shown.values("href")} <= set(anchors)
    assert "problems" in anchors


def spans_of(text):
    document = json.loads(text)
    ParseDict(document, ExportTraceServiceRequest())
    [scope] = document["resourceSpans"][0]["scopeSpans"]
    return [
        span | {each["key"]: next(iter(each["value"].values())) for each in span["attributes"]}
        for span in scope["spans"]
    ]


def test_subagents_are_under_their_calls_and_tokens_add_up(home, exported):
    session = demo_directory(home)
    spans = spans_of(exported(session, "json")[1])
    by_id = {span["spanId"]: span for span in spans}
    assert len(by_id) == len(spans)
    subagents = [span for span in spans if span.get("gen_ai.agent.id", "main") != "main"]
    assert subagents
    for span in subagents:
        call = by_id[span["parentSpanId"]]
        assert (call["name"], call["traceId"]) in [
            (f"execute_tool {tool}", span["traceId"]) for tool in ("Agent", "AgentSwarm")
        ]
    assert any(span.get("kimi_vis.undone") for span in spans)
    assert any(span["status"].get("code") == 2 for span in spans)
    spent = run_json("stats", session)["total"]["usage"]
    counted = (
        int(span.get(f"gen_ai.usage.{side}_tokens", 0)) for span in spans for side in ("input", "output")
    )
    assert sum(counted) == sum(spent.values())


@pytest.mark.parametrize("seed", range(8))
def test_any_journal_gives_valid_spans_and_pages(built, exported, seed):
    built.save()
    built.wire().write_bytes(random_journal(seed).bytes())
    spans = spans_of(exported(built.directory, "json")[1])
    assert len({span["spanId"] for span in spans}) == len(spans)
    for span in spans:
        assert (len(bytes.fromhex(span["traceId"])), len(bytes.fromhex(span["spanId"]))) == (16, 8)
        assert 0 < int(span["startTimeUnixNano"]) <= int(span["endTimeUnixNano"])
    shown = page(exported, built.directory, "html")
    assert len(shown.values("id")) == len(set(shown.values("id")))
    assert all(f"prompt {number}" in shown.text for number in range(7))


def test_estimated_tokens_are_marked_and_claim_no_cache_figures(built, exported):
    built.main.add("usage.record", model="m", usage={"inputOther": 50, "output": 5, "source": "estimated"})
    [span] = spans_of(exported(built.save(), "json")[1])
    assert (span["kimi_vis.estimated"], span["gen_ai.usage.input_tokens"]) == (True, "50")
    assert "gen_ai.usage.cache_read.input_tokens" not in span


def test_the_tokens_of_some_turns_include_their_compactions(built, exported):
    built.main.prompt("Look")
    built.main.add("usage.record", model="m", usage={"inputOther": 7_000_000}, usageScope="session")
    built.main.step()
    built.main.say("Done")
    built.main.end_turn()
    assert "M tokens" in exported(built.save(), "md", "--turn", "0")[1]


@pytest.mark.parametrize("suffix", ["html", "md"])
def test_a_page_opens_with_the_review_of_its_own_turns(built, exported, suffix):
    built.main.turn("Test", "Hm.", [("Bash", {"command": "pytest left_out"}, "1 failed in 0.1s", True)])
    built.main.turn("Push", "Pushed.", [("Bash", {"command": "git push --force origin undone_one"}, "ok")])
    built.main.undo()
    built.main.turn("Finish", "All tests pass.", [("Bash", {"command": "git reset --hard"}, "ok")])
    whole = page(exported, built.save(), suffix).text
    assert whole.index("Last reply") < whole.index("forced push") < whole.index("Hm.")
    part = exported(built.directory, suffix, "--turn", "1..")[1]
    assert "hard reset" in part
    assert "left_out" not in part
    assert "undone_one" not in exported(built.directory, suffix, "--turn", "0..")[1]

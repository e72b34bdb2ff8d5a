from tests.support import fold
from transcript.history.bodies import Bodies
from transcript.history.view import View
from transcript.stream import entities
from transcript.stream.model import serialise
from vis.demo.builder.journal import Journal


def test_one_pass_reads_a_message_of_many_calls_once():
    journal = Journal()
    journal.prompt("go")
    calls = [{"id": f"c{number}", "name": "Bash", "arguments": "{}"} for number in range(50)]
    journal.add("context.append_message", message={"role": "assistant", "content": [], "toolCalls": calls})
    data, starts = journal.bytes(), []
    folded, _ = fold(data)
    bodies = Bodies(folded, lambda start, stop: starts.append(start) or data[start:stop])
    view = View(folded.tree, folded.tree.line, running=False)
    (turn,) = serialise(entities.snapshot(view), bodies)["items"]
    assert [frame["input"] for frame in turn["steps"][0]["frames"]] == [{}] * 50
    assert len(starts) == len(set(starts))

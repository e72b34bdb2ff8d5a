from textual.geometry import Offset
from textual.selection import Selection

from tests.support import drive
from vis.kit.panel import Position


def read_and_use(built):
    find = "Bash", {"command": "ls conf.d"}, "hosts-9.txt"
    read = "Read", {"path": "hosts-9.txt"}, "first line\nprimary: db-7.example"
    built.main.turn("Look in conf.d", tools=[find])
    built.main.turn("Go on", tools=[read])
    built.main.turn("Log in", tools=[("Bash", {"command": "ssh db-7.example --force-all"}, "ok")])
    return built.save()


async def select(app, text):
    await app.press("z", "g")
    while text not in app.cursor_line:
        before = app.screen.main.widget.cursor
        await app.press("j")
        assert app.screen.main.widget.cursor > before, app.text


def marked(app):
    pattern = app.screen.panes.detail.widget.pattern
    return pattern and pattern.pattern


async def test_w_leads_back_to_each_source_and_escape_returns(built):
    async with drive(read_and_use(built)) as app:
        await select(app, "Bash ssh")
        start = app.screen.host.position
        await app.press("w")
        assert "db-7.example  the result of Read hosts-9.txt" in app.cursor_line
        assert "primary: db-7.example" in app.text
        assert "Log in" in app.text
        await app.press("enter")
        assert "Read hosts-9.txt" in app.cursor_line
        assert marked(app) == r"db\-7\.example"
        await app.press("w")
        assert "the result of Bash ls conf.d" in app.cursor_line
        await app.press("w")
        assert "conf.d  your prompt" in app.cursor_line
        await app.press("enter")
        assert "Look in conf.d" in app.cursor_line
        await app.press(*["escape"] * 4)
        assert "db-7.example  the result of Read" in app.cursor_line
        assert marked(app) is None
        await app.press("escape")
        assert app.screen.host.position == start


async def test_a_piece_of_the_models_own_leads_nowhere(built):
    async with drive(read_and_use(built)) as app:
        await select(app, "Bash ssh")
        await app.press("w", "j", "enter")
        assert "--force-all   the model's own" in app.cursor_line


async def test_w_explains_a_reply(built):
    built.main.turn("Is port_a open?", reply="Yes, port_a is open.")
    async with drive(built.save(), size=(80, 24)) as app:
        await app.press("w")
        assert "port_a  your prompt" in app.cursor_line


async def test_a_piece_of_the_system_prompt_opens_in_context(built):
    built.main.turn("Hello", tools=[("Grep", {"pattern": "made-up coding agent"}, "")])
    async with drive(built.save()) as app:
        await select(app, "Grep")
        await app.press("w", "enter")
        assert app.screen.host.position.panel == "Context"
        assert "» #0" in app.cursor_line
        await app.press("escape")
        assert "instructions (system prompt)" in app.cursor_line


def gutter(app):
    """The mark of each turn's row."""
    rows = (line[2:] for line in app.text.splitlines() if " ✓ t" in line[:14])
    return "".join(row[0] for row in rows)


async def test_a_trace_marks_the_steps_that_had_the_text_until_escape(built):
    read_and_use(built)
    built.main.compact("S")
    built.main.turn("Next")
    async with drive(built.save()) as app:
        await app.burst("W", *"primary", "enter")
        assert "in the context from t1.2 to t2.2" in app.cursor_line
        assert "dropped by the compaction after t2, not in its summary" in app.text
        await app.press("escape")
        assert "to t2.2, dropped by the compaction" in app.text
        assert "trace: lost" in app.text
        assert gutter(app) == "·▒█·"
        await app.press("escape")
        assert "trace" not in app.text
        assert "primary" not in app.text


async def test_the_header_says_when_a_live_session_loses_the_text(built):
    async with drive(read_and_use(built)) as app:
        await app.burst("W", *"primary", "enter", "escape")
        await app.until("trace: in context")
        built.main.compact("S")
        built.save()
        await app.until("trace: lost")


async def test_a_trace_offers_the_selected_text(built):
    built.main.turn("Hello", reply="needle in hay")
    async with drive(built.save()) as app:
        app.screen.selections = {app.screen.panes.detail.widget: Selection(Offset(0, 0), Offset(7, 0))}
        await app.press("W", "enter")
        assert "Trace ─ “needle”" in app.text


async def test_a_search_in_context_stays_in_that_context(built):
    directory = read_and_use(built)
    async with drive(directory, position=Position("main", panel="Context")) as app:
        start = app.screen.host.position
        await app.burst("/", *"db-7", "enter")
        assert "“db-7” in 2 parts" in app.text
        assert "Read hosts-9.txt" in app.cursor_line
        await app.press("n")
        assert "→ Bash" in app.cursor_line
        await app.press("n")
        assert "Read hosts-9.txt" in app.cursor_line
        await app.burst("/", *"absent", "enter")
        assert "not in this context" in app.text
        await app.press("escape")
        assert "not in this context" not in app.text
        assert app.screen.host.position == start


async def test_a_trace_with_no_result_says_what_was_traced(built):
    async with drive(read_and_use(built), size=(80, 24)) as app:
        await app.press("W", *"absent", "enter")
        assert "case matters" in app.text
        assert "Turns marks" not in app.text


async def test_the_gutter_marks_the_call_in_which_the_model_wrote_the_text(built):
    async with drive(read_and_use(built)) as app:
        await app.press("W", *"force", "enter", "1")
        assert "+" in next(line for line in app.text.splitlines() if "Bash ssh" in line)[:4]

"""The Timeline's summary lines, and the details of the whole session or of one agent."""

from functools import partial

from transcript.history.outcomes.phases import KINDS, Kind
from transcript.history.prompt_cache import CacheDrop, changes_before, pause_before, reports_cache
from vis.disk.locate import MAIN
from vis.entries.entry_details import usage_facts
from vis.entries.status import task_of
from vis.entries.totals import total_remarks, unmetered_words
from vis.features.timeline.line import TimelineLine, step_label, words_line
from vis.features.timeline.overview import AgentStats, SessionStats
from vis.features.timeline.time_bars import KIND_CELLS
from vis.kit.panel import Place
from vis.render import figures
from vis.render.blocks import Block, Detail, Facts, note
from vis.render.charts import IDLE, SQUEEZED
from vis.render.row import BRANCH, WARN, Span, muted, state_mark
from vis.session.spending.money import Money

_WORKING_KINDS: tuple[Kind, ...] = ("model", "tool", "approval")


def summary_lines(overview: SessionStats) -> list[TimelineLine]:
    detail = partial(_session_detail, overview)
    money = overview.money()
    remarks = total_remarks(overview.shares.usage, overview.unmetered)
    return [
        _named("tokens", _token_spans(overview))._replace(detail=detail),
        *(
            words_line(f"tokens {index}", [" " * 7, words])._replace(detail=detail)
            for index, words in enumerate(remarks)
        ),
        *([_named("money", _money_spans(money))._replace(detail=detail)] if money else []),
        _named("time", _time_spans(overview))._replace(detail=partial(_time_detail, overview)),
        _cache_line(overview)._replace(detail=detail),
        _named("work", [_work_words(overview)])._replace(detail=detail),
    ]


def agent_label(agent: AgentStats) -> list[Span]:
    view = agent.scene.view
    mark = state_mark(view.turn_state(view.last_turn) if view.last_turn else "idle")
    return [mark, (f" {agent.id} ", "bold"), "" if agent.id == MAIN else task_of(agent.scene)]


def agent_detail(agent: AgentStats) -> Detail:
    facts: list[tuple[str, Span]] = [
        ("task", "" if agent.id == MAIN else task_of(agent.scene)),
        ("work", _counts(agent)),
        ("ran", _period(agent)),
        ("time", " · ".join(f"{kind} {figures.duration(ms)}" for kind, ms in agent.time.items() if ms)),
        ("models", ", ".join(agent.models)),
    ]
    return Detail(agent.id, [Facts([*facts, *_token_facts(agent)])])


def drop_cause(agent: AgentStats, drop: CacheDrop) -> str:
    spend = drop.step.spend
    if spend and not reports_cache(agent.scene.bodies, spend):
        return "as the provider did not report its cache"
    causes = changes_before(agent.scene.tree, drop)
    if pause := pause_before(drop):
        causes.append(f"a pause of {figures.duration(pause)}")
    return f"after {' and '.join(causes)}" if causes else "for no recorded reason"


def _named(name: str, spans: list[Span]) -> TimelineLine:
    return words_line(name, [muted(f"{name:<7}"), *spans])


def _token_spans(overview: SessionStats) -> list[Span]:
    usage, undone, inherited = overview.shares
    spans: list[Span] = [(figures.split(usage), "bold"), muted(" = "), figures.spent(usage)]
    delegated = sum(agent.shares.usage.total for agent in overview.agents.values() if agent.id != MAIN)
    shares = (
        ("estimated", usage.estimated.total, WARN),
        ("undone", undone.total, BRANCH),
        ("subagents", delegated, ""),
    )
    for name, part, style in shares:
        if part and usage.total:
            spans += [
                muted(" · "),
                (f"{name} {figures.tokens(part)} ({figures.share(part / usage.total)})", style),
            ]
    if inherited.total:
        spans += [muted(" · "), f"inherited {figures.tokens(inherited.total)} more"]
    return spans


def _money_spans(money: Money) -> list[Span]:
    return [(money.figure, "bold"), "  ", (money.remark, WARN)]


def _time_spans(overview: SessionStats) -> list[Span]:
    if not (wall := overview.wall_ms):
        return [muted("none since the fork" if overview.inherited_ms else "not recorded")]
    spans: list[Span] = [(figures.duration(wall), "bold")]
    for kind in _WORKING_KINDS:
        spans += ["  ", KIND_CELLS[kind], f" {kind} {figures.duration(overview.time[kind])}"]
    spans += ["  ", IDLE, f" idle {figures.duration(wall - overview.active_ms)}"]
    spans += ["  ", SQUEEZED, muted(" squeezed")] if overview.axis.longest_gaps else []
    return spans + (
        ["  ", KIND_CELLS["subagents"], muted(" on subagents")] if overview.time["subagents"] else []
    )


def _cache_line(overview: SessionStats) -> TimelineLine:
    usage = overview.shares.usage if overview.shares.usage.input else overview.shares.inherited
    if usage.input and not usage.reported_input:
        return _named("cache", [muted("not reported")])
    if not usage.cache_read:
        return _named("cache", [muted("no hits" if usage.input else "no requests")])
    whole = " of reported input" if usage.estimated_input else " of input"
    hits: list[Span] = [(figures.share(usage.cache_share), "bold"), whole, muted(" · ")]
    if not (drops := overview.drops):
        return _named("cache", [*hits, "never stopped hitting"])
    agent, worst = max(drops, key=lambda pair: pair[1].tokens)
    how_often = f"{len(drops):,} times, worst " if drops[1:] else ""
    spans = [
        *hits,
        (f"✗ stopped {how_often}at ", WARN),
        *step_label(agent, worst.step),
        drop_cause(agent, worst),
    ]
    return _named("cache", spans)._replace(place=Place(agent.id, worst.step.line))


def _work_words(overview: SessionStats) -> str:
    agents = f"{len(overview.agents):,} agents · " if len(overview.agents) > 1 else ""
    peak, active = figures.tokens(overview.peak_context), figures.duration(overview.active_ms)
    return f"{agents}{_counts(overview)} · peak context {peak} · active {active}"


def _counts(whole: AgentStats | SessionStats) -> str:
    counts = " · ".join(map(figures.count, (whole.turns, whole.steps, whole.calls), ("turn", "step", "call")))
    failed = f", {whole.errors:,} failed" if whole.errors else ""
    turns, steps, calls, _ = whole.inherited
    inherited = ", ".join(map(figures.count, (turns, steps, calls), ("turn", "step", "call")))
    return counts + failed + (f" (and {inherited} inherited)" if turns else "")


def _period(whole: AgentStats | SessionStats) -> str:
    if not whole.active.starts:
        return ""
    recorded = whole.track.recorded if isinstance(whole, AgentStats) else whole.recorded
    start, end = (figures.clock(recorded(time), date=True) for time in whole.active.bounds)
    return f"{start} to {end.removeprefix(start[:11])}, active for {figures.duration(whole.active_ms)}"


def _token_facts(whole: AgentStats | SessionStats) -> list[tuple[str, Span]]:
    usage, undone, inherited = whole.shares
    before_fork = f"{inherited.total:,}, spent before the fork and not counted"
    return [
        ("tokens", f"{'~' if usage.is_estimate else ''}{usage.total:,}"),
        ("  undone", f"{undone.total:,}" if undone.total else ""),
        *usage_facts(usage),
        ("not counted", unmetered_words(whole.unmetered)),
        ("inherited", before_fork if inherited.total else ""),
        ("peak context", f"{whole.peak_context:,}"),
    ]


def _session_detail(overview: SessionStats) -> Detail:
    return Detail("whole session", [Facts([*_token_facts(overview), ("ran", _period(overview))])])


def _time_detail(overview: SessionStats) -> Detail:
    meanings = {
        "model": "requests, with their retries, and compactions",
        "tool": "calls; parallel ones count once",
        "approval": "waiting for the user to approve or answer",
        "subagents": "waiting for subagents",
    }
    times = {kind: figures.duration(overview.time[kind]) for kind in KINDS}
    facts = [(f"{KIND_CELLS[kind][0]} {kind}", f"{times[kind]:>6}  {meanings[kind]}") for kind in KINDS]
    idle = figures.duration(overview.wall_ms - overview.active_ms)
    in_turns = sum(agent.active_ms for agent in overview.agents.values())
    rest = figures.duration(in_turns - sum(overview.time.values()))
    facts.append(("  the rest", f"{rest:>6}  between the steps of a turn"))
    blocks: list[Block] = [Facts([*facts, (f"{IDLE[0]} idle", f"{idle:>6}  no agent had a turn open")])]
    if len(overview.agents) > 1:
        blocks.append(note("Times are summed over the agents, so they can exceed the length of the session."))
    return Detail("time", blocks, _period(overview))

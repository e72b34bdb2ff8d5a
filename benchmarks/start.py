"""Opening a session: against the peer, and at a size that the peer cannot open."""

from collections.abc import Iterator
from functools import partial
from math import isnan

from benchmarks.bench import Bench, Opening, PeerFigures, time_newest_turn
from benchmarks.report import FAILED, Results, against_peer, cell, median, verdict

_SPEED_UPS = {1: 3, 10: 3.5, 100: 5}


def start(bench: Bench) -> Iterator[Results]:
    rows = []
    for megabytes, speed_up in _SPEED_UPS.items():
        session = bench.inputs.sized(megabytes)
        rounds = [(each.opening(session), each.peer(session, "wire")) for each in bench.rounds()]
        ours = Opening(*map(median, zip(*(opening for opening, _ in rounds), strict=True)))
        columns = zip(*(figures for _, figures in rounds), strict=True)
        peer = PeerFigures(*(median(column) if bench.peer_command else None for column in columns))
        rows.append(
            against_peer(f"Newest turn, {megabytes} MB", ours.newest_turn, peer.seconds, "s", speed_up)
        )
    rows.append(["All agents loaded, 100 MB", cell(ours.all_agents, "s"), "", ""])
    rows.append(against_peer("Peak memory with all agents, 100 MB", ours.megabytes, peer.megabytes, "MB", 10))
    note = "From the start of the process to the screen; for the peer, to the end of its `/wire` answer."
    yield Results("Start", ("Measure", "kimi-vis", "`kimi vis`", "Advantage"), rows, note)
    yield _against_one_megabyte(bench, 100, 1.3)
    row = bench.against_earlier("Newest turn, 1 MB", partial(time_newest_turn, bench.inputs.sized(1)), "s", 1)
    yield Results("Start, against the earlier version", ("Measure", "Now", "Earlier", "Share"), [row])


def _against_one_megabyte(bench: Bench, megabytes: int, limit: float) -> Results:
    small, large = bench.in_turns(*(partial(time_newest_turn, bench.inputs.sized(n)) for n in (1, megabytes)))
    row = ["Newest turn", cell(small, "s"), cell(large, "s"), cell(large / small, "×", at_most=limit)]
    return Results("Start at any size", ("Measure", "1 MB", f"{megabytes:,} MB", "Growth"), [row])


def huge(bench: Bench) -> Iterator[Results]:
    yield _against_one_megabyte(bench, 1000, 2)
    session = bench.inputs.sized(1000)
    small, large = bench.opening(bench.inputs.sized(100)), bench.opening(session)
    before, after = small.all_agents, large.all_agents
    rows = [["All agents loaded", cell(before, "s"), cell(after, "s"), cell(after / before, "×", at_most=11)]]
    rows.append(["Peak memory", cell(small.megabytes, "MB"), cell(large.megabytes, "MB", at_most=1000), ""])
    frames = large.progress_frames
    progress = FAILED if isnan(frames) else f"{frames:.0f} percentages ({verdict(frames > 1)})"
    rows.append(["Progress shown", "", progress, ""])
    agents = len(list(session.path.glob("agents/*")))
    yield Results(f"1 GB and {agents:,} agents", ("Measure", "100 MB", "1,000 MB", "Growth"), rows)

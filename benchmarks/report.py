"""Figures as Markdown. One that could not be measured is NaN, as is all that is computed from it."""

import os
import platform
import statistics
from collections.abc import Sequence
from importlib.metadata import version
from math import isnan, nan
from pathlib import Path
from typing import NamedTuple

import psutil

FAILED = "**failed**"


class Results(NamedTuple):
    title: str
    head: Sequence[str]
    rows: Sequence[Sequence[str]]
    note: str = ""

    def markdown(self) -> str:
        lines = (f"| {' | '.join(cells)} |" for cells in (self.head, ["---"] * len(self.head), *self.rows))
        return "\n\n".join(filter(None, (f"### {self.title}", "\n".join(lines), self.note))) + "\n"


def median(samples: Sequence[float]) -> float:
    return nan if isnan(worst(samples)) else statistics.median(samples)


def worst(samples: Sequence[float]) -> float:
    return nan if not samples or any(map(isnan, samples)) else max(samples)


def cell(value: float, unit: str, *, at_most: float | None = None, at_least: float | None = None) -> str:
    """A figure beside its target, if it has one. Figures and targets shown as "ms" are given in seconds."""
    if isnan(value):
        return FAILED
    scale, digits = {"ms": (1000, 0), "s": (1, 2), "MB": (1, 0), "×": (1, 2), "%": (1, 1)}[unit]
    suffix = f" {unit}" if unit.isalpha() else unit
    text = f"{value * scale:,.{digits}f}{suffix}"
    if at_most is not None:
        return f"{text} (≤ {at_most * scale:,g}{suffix}: {verdict(value <= at_most)})"
    if at_least is not None:
        return f"{text} (≥ {at_least * scale:,g}{suffix}: {verdict(value >= at_least)})"
    return text


def verdict(met: bool) -> str:
    return "met" if met else "**missed**"


def against_peer(name: str, ours: float, peer: float | None, unit: str, at_least: float) -> list[str]:
    if peer is None:
        return [name, cell(ours, unit), "not given", ""]
    return [name, cell(ours, unit), cell(peer, unit), cell(peer / ours, "×", at_least=at_least)]


def machine() -> str:
    models = (line for line in Path("/proc/cpuinfo").read_text().splitlines() if "model name" in line)
    processor = next(models, platform.machine()).rpartition(": ")[2]
    packages = ", ".join(
        f"{name} {version(name)}" for name in ("kimi-vis", "textual", "orjson", "watchfiles")
    )
    return (
        f"{processor}, {len(os.sched_getaffinity(0))} cores, {psutil.virtual_memory().total / 2**30:.0f} GB, "
        f"Linux {platform.release()}, load {os.getloadavg()[0]:.1f} at the start. "
        f"Python {platform.python_version()}, {packages}."
    )

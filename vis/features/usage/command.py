"""`kimi-vis usage`: tokens over all sessions."""

from pathlib import Path

import click

from vis.disk.survey.period import Period
from vis.features.usage.report import KEYS, Report, report
from vis.features.usage.spending import spending_in
from vis.kit import options
from vis.kit.output import print_json, print_rows, terminal_width, warn
from vis.kit.progress import ProgressLine
from vis.session.spending.money import read_prices


@click.command("usage", short_help="Print the tokens of all sessions.")
@click.option(
    "--by", type=click.Choice(list(KEYS)), default="day", show_default=True, help="How to group the rows."
)
@options.since
@options.until
@options.as_json
@options.home
def command(by: str, since: int | None, until: int | None, as_json: bool, home: Path) -> None:
    """Add up the tokens of all sessions. Days are those of the local time zone.

    Subagents, compactions, predictions and undone turns count. What a fork inherited counts once, with the
    session that spent it. ~ marks a figure that includes estimates.
    """
    period, prices = options.period(since, until), read_prices()
    with_models = by == "model" or bool(prices.models)
    with ProgressLine() as progress:
        spending = list(spending_in(home, period, progress.observer, with_models=with_models))
    if as_json:
        print_json(report(spending, by, prices).to_json())
    elif spending:
        _print_table(report(spending, by, prices))
    else:
        warn(f"no tokens were spent in {home}{'' if period == Period() else ' in that period'}")


def _print_table(found: Report) -> None:
    from vis.features.usage.usage_rows import UsageTable

    table = UsageTable(found, terminal_width())
    print_rows([table.heading(), *map(table.row, [*found.groups, found.total]), *table.notes()])

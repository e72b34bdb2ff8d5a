"""`kimi-vis review`: what the agent said, beside what its commands showed."""

from contextlib import suppress
from pathlib import Path

import click

from vis.disk.locate import MAIN
from vis.features.problems.command import fail_on_option
from vis.features.review import formats
from vis.features.review.model import Review, review_of
from vis.features.review.sections import files_sentence
from vis.kit import options
from vis.kit.opening import open_scene, open_session
from vis.kit.output import ReaderGone, print_blocks, print_json, write


@click.command("review", short_help="Show whether the work was checked, and what it destroyed.")
@options.session
@click.option("--turn", metavar="N|A..B|A..", help="Only these main turns, with their subagents.")
@fail_on_option("claim_contradicted,work_destroyed")
@click.option("--markdown", is_flag=True, help="Print a paragraph for a pull request, with secrets masked.")
@options.as_json
@options.home
@click.pass_context
def command(
    ctx: click.Context, spec: str, home: Path, turn: str | None, gate: set[str], markdown: bool, as_json: bool
) -> None:
    """Put the last reply beside the last check, and list risky commands, changed tests and files."""
    if markdown and as_json:
        raise click.UsageError("choose one of --markdown and --json")
    session = open_session(spec, home)
    session.load_all()
    main = open_scene(session, MAIN)
    review = review_of(main, turn, home, gate)
    with suppress(ReaderGone):
        if as_json:
            print_json(formats.as_json(review))
        elif markdown:
            write([f"{_masked_markdown(review, turn)}\n".encode()])
        else:
            print_blocks(formats.as_blocks(review))
    ctx.exit(int(any(each.severity in gate or each.code in gate for each in review.problems)))


def _masked_markdown(review: Review, turn: str | None) -> str:
    """The texts come from a masked copy, as in an export: cutting them first could show half a secret."""
    from vis.features.masking.masked_session import masked_session

    with masked_session(review.scene.session.source) as copy:
        copy.load_all()
        return formats.as_markdown(review_of(open_scene(copy, MAIN), turn, None), files_sentence(review))

"""`kimi-vis skill`: prints a SKILL.md for Kimi Code."""

from importlib.resources import files

import click

from vis.kit.output import write


@click.command("skill", short_help="Print a skill with which Kimi Code can study its sessions.")
def command() -> None:
    """Print a SKILL.md. Save it as ~/.kimi-code/skills/kimi-vis/SKILL.md."""
    write([files(__package__).joinpath("SKILL.md").read_bytes()])

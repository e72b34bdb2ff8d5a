"""The `kimi-vis` command: finds the subcommand, loads only that, and turns errors into one line."""

import io
import signal
import sys
from importlib import import_module
from typing import TYPE_CHECKING, NoReturn

import click

from vis.disk.errors import SessionError
from vis.features.catalogue import COMMANDS
from vis.render.sanitise import one_line
from vis.session import collector

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

_APP = "open"


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [_APP, *COMMANDS]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name != _APP and cmd_name not in COMMANDS:
            return None
        command: click.Command = import_module(
            "vis.launch" if cmd_name == _APP else f"vis.features.{COMMANDS[cmd_name]}"
        ).command
        return command

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Allow options before the subcommand. With no subcommand, open the app."""
        if args in (["--help"], ["-h"], ["--version"]) or (ctx.resilient_parsing and not args):
            return super().parse_args(ctx, args)
        for index, word in enumerate(args):
            if word in self.list_commands(ctx) and self._are_options(ctx, args[:index], word):
                return super().parse_args(ctx, [word, *args[:index], *args[index + 1 :]])
        return super().parse_args(ctx, [_APP, *args])

    def _are_options(self, ctx: click.Context, words: list[str], name: str) -> bool:
        """Whether the words are all options with their values, of this command or of the app."""
        index = 0
        while index < len(words) and words[index].startswith("-") and words[index] != "--":
            commands = filter(None, (self.get_command(ctx, each) for each in (name, _APP)))
            option = next(
                (each for one in commands for each in one.params if words[index] in each.opts), None
            )
            index += 2 if isinstance(option, click.Option) and not option.is_flag else 1
        return index == len(words)

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list["CompletionItem"]:
        from click.shell_completion import CompletionItem

        from vis.kit.options import complete_session

        sessions = complete_session(ctx, None, incomplete)
        return [*super().shell_complete(ctx, incomplete), *map(CompletionItem, sessions)]


@click.group(
    "kimi-vis",
    cls=_Commands,
    subcommand_metavar="[SESSION | COMMAND [ARGS]...]",
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="kimi-vis")
def cli() -> None:
    """A terminal debugger for Kimi Code sessions.

    \b
      kimi-vis SESSION    open it: an id, the start of one, a directory, a journal or a zip
      kimi-vis            pick a session
      kimi-vis -c         open the newest session of this directory
      kimi-vis --demo     open a made-up session
    """


def main() -> NoReturn:
    # Start-up and folding make long-lived objects only. What runs for long turns the collector back on.
    collector.stop()
    for name in ("SIGTERM", "SIGHUP"):
        if number := getattr(signal, name, None):
            signal.signal(number, lambda number, frame: sys.exit(128 + number))  # so that cleanup runs
    if sys.stdout is None:
        sys.exit(_fail("standard output is closed"))
    for stream in (sys.stdout, sys.stderr):
        if sys.platform == "win32" and isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors=stream.errors)  # help and errors, like all output
    try:
        status = cli.main(prog_name="kimi-vis", standalone_mode=False, windows_expand_args=False)
    except (click.Abort, KeyboardInterrupt):
        status = 130
    except click.ClickException as error:
        status = _fail(error.format_message())
    except (SessionError, OSError) as error:
        status = _fail(str(error))
    collector.keep_all()  # spares the interpreter a last collection of the whole tree
    sys.exit(status or 0)


def _fail(message: str) -> int:
    click.echo(f"kimi-vis: {one_line(message)}", err=True)
    return 2

"""`kimi-vis [SESSION]`: starts the app, or prints when the output is not a terminal."""

import os
import sys
from pathlib import Path

import click
from click.core import ParameterSource

from vis.disk.errors import SessionError
from vis.disk.home import home_of
from vis.disk.liveness import wall_clock
from vis.disk.locate import MAIN, locate
from vis.kit import options
from vis.kit.output import is_terminal
from vis.session import collector
from vis.session.resolve import resolve
from vis.session.session import Session

_FIRST_SECONDS = 0.4
_LONGEST_SILENT_WAIT = 2.0
"""If a journal would take longer to load, the app opens first and shows the progress."""


@click.command(
    "open",
    short_help="Open the app; the word `open` may be left out.",
    context_settings={"allow_extra_args": True},
)
@options.optional_session
@options.agent
@options.branch
@options.at
@click.option("--line", type=click.IntRange(1), metavar="N", help="Select the row of this line.")
@click.option("--demo", is_flag=True, help="A made-up session, which needs no Kimi Code.")
@click.option("--no-bell", is_flag=True, help="No bell, desktop notification or change of title.")
@options.as_json
@options.home
@click.pass_context
def command(
    ctx: click.Context,
    spec: str | None,
    agent: str | None,
    branch: str | None,
    at: str | None,
    line: int | None,
    demo: bool,
    no_bell: bool,
    as_json: bool,
    home: Path,
) -> None:
    """Open a session, or the monitor of all. Where the output is not a terminal this is `show`, or `list`."""
    if ctx.args:
        raise click.UsageError(f"there is no command '{spec}', and the app takes one SESSION; see --help")
    if spec is not None and demo:
        raise click.UsageError("give only one of SESSION, -c and --demo")
    interactive = is_terminal(sys.stdout) and is_terminal(sys.stdin) and not as_json
    if demo:
        from vis.demo.play import staged_demo

        home, directory = ctx.with_resource(staged_demo(wall_clock(), live=interactive))
        spec = str(directory)
    is_home_given = ctx.get_parameter_source("home") is ParameterSource.COMMANDLINE
    listed_home = home
    if spec and os.path.isdir(spec) and not is_home_given:
        listed_home = Path(home_of(os.path.realpath(spec)) or home)
    if spec is None and (agent or branch or at or line):
        raise click.UsageError("--agent, --branch, --at and --line need a SESSION")
    if interactive:
        try:
            errors = _run_app(home, listed_home, spec, agent, branch, at, line, rings=not no_bell)
        except (SessionError, OSError):
            raise
        except Exception as error:
            errors = [error]
        if errors:
            from vis.app.crash import crash_report

            click.echo(crash_report(errors), err=True)
            ctx.exit(1)
    elif spec is None:
        from vis.features.sessions.command import command as list_command

        ctx.invoke(list_command, home=home, as_json=as_json)
    else:
        from vis.features.turns.command import command as show_command

        ctx.invoke(show_command, spec=spec, home=home, agent=agent, branch=branch, at=at, as_json=as_json)


def apply_config() -> str:
    """Rebind the keys that `config.toml` names, and return its theme."""
    from vis.disk.config import read_config
    from vis.session.spending.money import read_prices

    config = read_config()
    read_prices(config)  # to report a mistake before the app starts
    if (theme := config.settings.get("theme", "auto")) not in ("auto", "dark", "light"):
        raise config.mistake(f"unknown theme {theme!r}; choose 'auto', 'dark' or 'light'", "theme")
    if config.table("keys"):
        from vis.app.keymap import configured_keys
        from vis.render.keys import rebind

        rebind(configured_keys(config))
    return str(theme)


def _run_app(
    home: Path,
    listed_home: Path,
    spec: str | None,
    agent: str | None,
    branch: str | None,
    at: str | None,
    line: int | None,
    *,
    rings: bool,
) -> list[Exception]:
    """Run the app, and return the bugs that it ran into."""
    theme = apply_config()
    session = None if spec is None else Session(locate(spec, home), assume_running=True)
    past = now = None
    agent = agent or (session.source.agent if session else None)
    if session and agent and not (agent == MAIN and not (branch or at or line) and session.tail_preview):
        now = session.load(agent, _FIRST_SECONDS)
        if branch or at or session.agents[agent].progress > _FIRST_SECONDS / _LONGEST_SILENT_WAIT:
            now = session.load(agent)
        past = now and resolve(now, branch, at)

    from vis.app import terminal
    from vis.app.app import KimiVis
    from vis.kit.panel import Position

    position = None
    if agent:
        on_branch = branch if past is not now else None
        position = Position(agent, on_branch, past.view.at if past and at else None, line)
    # A thread that folds would otherwise keep each key waiting for the interpreter, 5 ms at a time.
    sys.setswitchinterval(0.0005)
    terminal.attach(lambda status: app.exit(return_code=status))
    app = KimiVis(home, session, position, listed_home=listed_home, rings=rings, theme=theme)
    del session, now, past  # so that it can be freed once the app has closed it
    app.call_after_refresh(collector.resume)
    try:
        app.run()
    except Exception as error:
        app.errors.append(error)
    finally:
        app.sessions.close()
    if app.return_code and not app.errors:
        sys.exit(app.return_code)
    return app.errors

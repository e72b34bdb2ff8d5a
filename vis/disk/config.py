"""The user's optional `config.toml`. This checks its form; whoever uses a setting checks what it means."""

import os
import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from platformdirs import user_config_path

from vis.disk.errors import SessionError

OTHER_FILE = "KIMI_VIS_CONFIG"
_SETTINGS = ("theme", "keys", "currency", "prices")
_MAX_BYTES = 100_000


class Config(NamedTuple):
    path: Path
    text: str
    settings: dict[str, Any]

    def table(self, name: str) -> dict[str, Any]:
        if not isinstance(table := self.settings.get(name, {}), dict):
            raise self.mistake(f"{name} must be a table: write [{name}]", name)
        return table

    def mistake(self, message: str, *setting: str) -> SessionError:
        """An error that names the line of a setting, such as `"keys", "quit"`."""
        return SessionError(f"{self.path}, line {self._line_of(setting)}: {message}")

    def unknown(self, what: str, known: Iterable[str], *setting: str) -> SessionError:
        from difflib import get_close_matches

        close = get_close_matches(setting[-1], known, n=1)
        advice = f"; did you mean '{close[0]}'?" if close else ""
        return self.mistake(f"unknown {what} '{setting[-1]}'{advice}", *setting)

    def _line_of(self, setting: tuple[str, ...]) -> int:
        """tomllib keeps no positions, so find the last line before which the setting does not exist."""
        lines = self.text.split("\n")
        named = [index for index, line in enumerate(lines) if setting[-1] in line]
        for index in reversed(named):
            try:
                found = tomllib.loads("\n".join(lines[:index]))
                for name in setting:
                    found = found[name]
            except tomllib.TOMLDecodeError:
                continue  # the line is inside a value
            except KeyError:
                return index + 1
        return 1


def read_config() -> Config:
    """Read the file. Without one there are no settings. Raises SessionError for a mistake in it."""
    named = os.environ.get(OTHER_FILE)
    path = Path(named) if named else user_config_path("kimi-vis", appauthor=False) / "config.toml"
    if not named and not os.path.exists(path):
        return Config(path, "", {})
    try:
        if path.stat().st_size > _MAX_BYTES:
            raise SessionError(f"{path} is larger than {_MAX_BYTES:,} bytes")
        text = path.read_text(encoding="utf-8-sig")
        config = Config(path, text, tomllib.loads(text))
    except OSError as error:
        raise SessionError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise SessionError(f"{path}, line {line}: not UTF-8; save the file as UTF-8") from None
    except (ValueError, RecursionError) as error:
        last_line = f"line {len(text.splitlines())}"
        raise SessionError(f"{path}: {str(error).replace('end of document', last_line)}") from None
    for name in config.settings:
        if name not in _SETTINGS:
            raise config.unknown("setting", _SETTINGS, name)
    return config

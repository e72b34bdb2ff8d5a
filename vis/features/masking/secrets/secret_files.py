"""Files such as `.env`, in which every value is secret, and the calls that show what they hold."""

import re
from collections.abc import Iterator
from enum import IntEnum
from functools import lru_cache

from transcript.shell.model import Command
from transcript.shell.parse import parse
from transcript.shell.reads import files_read, prints_its_input
from transcript.values import as_dict
from vis.features.masking.secrets.assignments import KEYWORDS, reads_as_code, secrecy
from vis.features.masking.secrets.found import (
    SECRET_FILE,
    Secret,
    is_plain_setting,
    looks_random,
    nameless,
    secret_after,
)
from vis.features.masking.secrets.globs import secret_files_under

_FILE_NAME = (
    r"(?:\.env(?:rc|[.-][\w.{},*-]+|\*)?|[\w.*-]{0,200}[\w*]\.(?:env|pem|key|p8|ppk|tfvars|secret|token)"
    r"|id_(?:rsa|dsa|ecdsa|ed25519)(?:[_-]\w+)?|[._]netrc|\.(?:npmrc|pypirc|pgpass|htpasswd|git-credentials)"
    r"|\.dev\.vars|\.vault-token|\.my\.cnf|\.s3cfg|kubeconfig|\.kube[/\\]config|\.docker[/\\]config\.json"
    r"|\.\w+[/\\]credentials|\.?(?:secrets?|credentials|service[_-]account)\.(?:json|ya?ml|toml|ini|txt)"
    r"|run/secrets/[\w.*-]+)"
)
FILE_NAME_PARTS = tuple(
    """
    .env .pem .key .p8 .ppk .tfvars secret .token id_ netrc .npmrc .pypirc .pgpass .htpasswd credentials
    .dev.vars vault-token .my.cnf .s3cfg kube .docker account.
    """.split()  # noqa: SIM905
)
"""The name of each secret file has one of these."""
_TEMPLATE = r"(?![\w.-]{0,200}\.(?:example|sample|template|dist)\b)"
_SECRET_PATH = re.compile(rf"(?:^|[/\\]){_TEMPLATE}{_FILE_NAME}(?:\.bak|\.old|~)?\Z", re.I)
_NOT_A_FILE = r"(?!(?:process|meta|import\.meta|os|self|this)\.)"
_NAMES_A_FILE = re.compile(rf"""(?<![^\s/\\"'=<>:]){_NOT_A_FILE}{_TEMPLATE}{_FILE_NAME}(?![^\s"';|&)>`])""")
_SILENT = ("cd", "true", "echo", "source", ".", "set", "export", ":", "")
_PRINTS_A_SECRET = re.compile(
    r"\b(?:gh auth token|print-(?:access|identity)-token|get-login-password|op read|pass show"
    r"|find-\w+-password .{0,200}-w|get secrets? .{0,200}jsonpath"
    r"|vault .{0,200}-field|secrets versions access)"
)
_PRINTS_A_VARIABLE = re.compile(r"""\b(?:printenv |echo (?:-n )?"?\$\{?)(\w+)\}?"?(?![^\s;|&])""")
_SED = re.compile(r"\bs([/|#])(.{0,500}?)\1(.{0,500}?)\1")
_ECHO_TO_FILE = re.compile(r"""\b(?:echo|printf)(?: -n)? ["']?([^\s"'$%]+)["']? *>>? *([^\s;&|]+)""")
_WRITES_TO = re.compile(r"""(?:>|\btee(?: -a)? ) *["']?([^\s;&|"'<>]+)""")
_WILDCARD = re.compile(r"[*?\[{]")
_WORD = re.compile(r""""[^"]*"|'[^']*'|[^\s;|&<]+""")
_WINDOWS_SEPARATOR = re.compile(r"\\(?=\w|\.\w)")
_FOUND_IN = re.compile(r"((?:[A-Z]:)?[^:]{1,512}(?=:\d+:)|[^\s:]{1,512}?)(?::\d+:|-\d+-|:)(.*)")
_DIFF_OF = re.compile(r"(?:\+\+\+|---|==>) (?!/dev/null)(\S+)")
_NUMBERED_HIT = re.compile(r"\d+[:-](.*)")
_IS_ENV = re.compile(r"\.env|\.vars")
_QUOTED_SETTING = re.compile(r"""["']([A-Z][A-Z0-9_]*)["'][:,] ("[^"\n]*"|'[^'\n]*')""")
_PREFIX = re.compile(r"(?: *\d+\t|(?:[^\s:=]+:)?\d+[:-](?=[A-Za-z_#]+\w*[= ]))?[+-]?[\s\ufeff]*")
_SETTING = re.compile(
    r"""(?:#\s*)?(?:export\s+)?(["']?([\w./:@-]{1,200}?)["']?\s*(?:=|:\s|(?<=["']):)\s*)(.*)"""
)
_SPACED_SETTING = re.compile(
    r"""(?: *\d+\t|(?:[^\s:=]+:)?\d+[:-])?[ +-]?(?:# ?)?(?:export )?[A-Za-z_][\w.-]* *= *"""
    r"""(?:"[^"]*"|'[^']*'|(\S+)(?: +[\w.-]+)*)(?: +#.*)?\s*"""
)
"""Not indented, and with no operator after its value."""
_SHELL_SETTING = re.compile(r"""(?<![\w$-])([A-Z][A-Z0-9_]*)=("[^"\n]*"|'[^'\n]*'|[^\s"']+)""")
_VALUE = re.compile(r"""(["'`])((?:\\.|(?!\1)[^\\])*+)|(.*?)(?:\s#.*)?$""")
_ABOUT_THE_CALL = re.compile(
    r"<system>|-*(?:BEGIN|END) |Command (?:failed|executed)|\[[\w .-]+\]$|(?:output_path|next_step): "
    r"|No (?:non-sensitive )?matches|Found \d+ "
)
_TOKEN = re.compile(r"(?<!\S)[\w+/=-]{16,}(?!\S)")
_LONGEST_SETTING = 1000
_PATH_ARGUMENTS = ("path", "file_path", "filePath", "file", "filename", "glob")


class Exposure(IntEnum):
    """How much of a text comes from a secret file."""

    NONE = 0
    SOME = 1
    ENV = 2
    """Some, from a file such as `.env`, whose `name = value` has to be told from code."""
    SETTINGS = 3
    """Some, from a file in which a setting may be written in any way."""
    ALL = 4


def is_secret_file(path: str) -> bool:
    end = path[-200:].lower()
    return any(map(end.__contains__, FILE_NAME_PARTS)) and _SECRET_PATH.search(end) is not None


def exposure_of_call(arguments: object) -> Exposure:
    """How much of a call's result is secret, judged by its arguments or its `display`."""
    fields = as_dict(arguments)
    if any(type(path) is str and is_secret_file(path) for path in map(fields.get, _PATH_ARGUMENTS)):
        return Exposure.ALL
    command = fields.get("command")
    return exposure_of_command(command) if type(command) is str else Exposure.NONE


@lru_cache(1)  # a call has its command twice
def exposure_of_command(command: str) -> Exposure:
    named = (
        _WORD.sub(lambda word: " ".join(_matches(word[0])), command) if _WILDCARD.search(command) else command
    )
    if not (_NAMES_A_FILE.search(named) or _asks_for_a_secret(command)):
        return Exposure.NONE
    script = parse(_WINDOWS_SEPARATOR.sub("/", command))
    if not script.is_complete:
        return Exposure.ALL  # the part that was not understood may print the file
    own = [each for each in script.commands if not each.is_captured]
    printing = [
        each for each in own if each.program not in _SILENT or _asks_for_a_secret(" ".join(each.words))
    ]
    sources = [each for each in printing if not each.piped_from]
    if sources and all(map(_prints_only_secrets, sources)):
        return Exposure.ALL
    return max(map(_exposure_in_mixed_output, printing), default=Exposure.SOME)


def _matches(word: str) -> list[str]:
    """A word, after the secret files that it may match as a wildcard."""
    return [*secret_files_under(word), word] if _WILDCARD.search(word) else [word]


def _exposure_in_mixed_output(command: Command) -> Exposure:
    files = (
        [path for each in files_read(command) for path in _matches(each)]
        if prints_its_input(command.program)
        else []
    )
    return max(map(_exposure_among_others, files), default=Exposure.SOME)


def _exposure_among_others(path: str) -> Exposure:
    if not _NAMES_A_FILE.search(path):
        return Exposure.SOME
    return Exposure.ENV if _IS_ENV.search(path) else Exposure.SETTINGS


def _is_env_file(path: str) -> bool:
    return _exposure_among_others(path) is Exposure.ENV


def _asks_for_a_secret(command: str) -> bool:
    return bool(_PRINTS_A_SECRET.search(command)) or any(map(secrecy, _PRINTS_A_VARIABLE.findall(command)))


def _prints_only_secrets(command: Command) -> bool:
    text = " ".join(command.words)
    if _asks_for_a_secret(text) and "$(" not in text:
        return all(map(prints_its_input, command.piped_into))
    files = files_read(command) if prints_its_input(command.program) else []
    # The value of an unknown option is listed too, so only the last word and those with a suffix count.
    files = files[-1:] + [each for each in files if re.search(r"\w\.\w+\Z", each)]
    return bool(files) and all(any(map(is_secret_file, _matches(path))) for path in files)


def command_secrets(command: str) -> Iterator[Secret]:
    """The values that a command may write to a secret file."""
    exposure = Exposure.ENV if any(map(_is_env_file, _WRITES_TO.findall(command))) else Exposure.SOME
    yield from file_secrets(_SED.sub(r"\n\2\n\3\n", command).replace("\\n", "\n"), exposure)
    for word, path in _ECHO_TO_FILE.findall(command):
        if is_secret_file(path) and "\\" not in word:
            yield from _line_secrets(word)


def file_secrets(text: str, exposure: Exposure) -> Iterator[Secret]:
    for line in text.split("\n"):
        content = _content(line)
        setting = _SETTING.fullmatch(content)
        if exposure is Exposure.ALL or (exposure is Exposure.SETTINGS and (setting or _is_pgpass(content))):
            yield from _line_secrets(line)
        elif setting and (
            setting[1] == f"{setting[2]}="
            or ("=" in setting[1] and setting[2].isupper())
            or (exposure is Exposure.ENV and _sets_a_literal(line))
        ):
            yield from _setting(setting[2], setting[1], setting[3])
        else:
            for name, value in _SHELL_SETTING.findall(line) + _QUOTED_SETTING.findall(line):
                yield from _setting(name, f"{name}=", value)
            yield from (Secret(SECRET_FILE, word) for word in _TOKEN.findall(line) if _is_key(word))


def quoted_file_secrets(text: str) -> Iterator[Secret]:
    """The secrets in lines that a search or a diff says come from a secret file."""
    in_diff, is_under_its_name = Exposure.NONE, False
    for line in text.split("\n"):
        if is_under_its_name and (numbered := _NUMBERED_HIT.match(line)):
            yield from _line_secrets(numbered[1])
            continue
        is_under_its_name = " " not in line and is_secret_file(line.rstrip())
        if heading := _DIFF_OF.match(line):
            in_diff = _exposure_among_others(heading[1]) if is_secret_file(heading[1]) else Exposure.NONE
        elif line.startswith(("diff ", "\0")):
            in_diff = Exposure.NONE
        elif in_diff:
            yield from file_secrets(line, in_diff)
        elif (hit := _FOUND_IN.match(line)) and is_secret_file(hit[1]) and not hit[2].startswith(" "):
            yield from _line_secrets(hit[2])


def _sets_a_literal(line: str) -> bool:
    found = _SPACED_SETTING.fullmatch(line[:_LONGEST_SETTING])
    return bool(found and not (found[1] and (found[1].lower() in KEYWORDS or reads_as_code(found[1]))))


def _is_pgpass(line: str) -> bool:
    return line.count(":") == 4 and " " not in line


def _is_key(word: str) -> bool:
    return looks_random(word) and not word.startswith("/") and word.count("_") < 3


def _content(line: str) -> str:
    prefix = _PREFIX.match(line)
    return line[prefix.end() if prefix else 0 :].rstrip().removesuffix("\\r").removesuffix("^M$")


def _line_secrets(line: str) -> Iterator[Secret]:
    content = _content(line)
    if _ABOUT_THE_CALL.match(content.lstrip("-")) or not re.search(r"[^\W_]", content):
        return
    setting = _SETTING.fullmatch(content)
    if setting and setting[3].strip("=") and not (looks_random(setting[2]) and "_" not in setting[2]):
        yield from _setting(setting[2], setting[1], setting[3])
    elif not setting or looks_random(setting[2]):
        value = content.strip("\"',")
        if len(value) >= 4 and not is_secret_file(value):
            yield nameless(SECRET_FILE, "\t", value, shortest=6)
        if _is_pgpass(value):
            yield nameless(SECRET_FILE, ":", value.rpartition(":")[2])._replace(part_of=value)


def _setting(name: str, lead: str, rest: str) -> Iterator[Secret]:
    found = _VALUE.match(rest)
    value = (found[2] or found[3] or "").rstrip() if found else ""
    if found and re.search(r"[^\W_]", value):
        lead += found[1] or ""
        is_plain = not secrecy(name) and is_plain_setting(value)
        yield Secret(SECRET_FILE, value, lead) if is_plain else secret_after(SECRET_FILE, lead, value)

"""The first pass of masking: reading everything, to learn every secret."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from html import unescape
from itertools import filterfalse
from typing import Any
from urllib.parse import unquote

from transcript.values import Json, as_dict, as_dicts, as_text
from transcript.wire.catalogue import LOOP_EVENT
from transcript.wire.messages import origin_of, parse_arguments, shell_text, text_of, without_tags
from transcript.wire.subagent_results import result_fields
from transcript.wire.texts import with_whole_replies
from vis.disk.files import SessionFiles
from vis.features.export.secrets.assignments import is_secret_number, is_secret_pair, secrecy
from vis.features.export.secrets.found import ASSIGNMENT, HEADER, Secret, decoded, secret_after
from vis.features.export.secrets.patterns import secrets_in
from vis.features.export.secrets.secret_files import (
    Exposure,
    command_secrets,
    exposure_of_call,
    exposure_of_command,
    file_secrets,
    is_secret_file,
)
from vis.features.export.secrets.user_names import user_names
from vis.features.export.vocabulary import FIELDS
from vis.render.sanitise import plain

_OWN_PATHS = frozenset(("cwd", "workDir", "homedir", "workspaceDir", "originCwd", "path", "systemPrompt"))
_HEADERS = ("authorization", "cookie")
_HELD = ("data", "stringData")
_FILE_CONTENT = ("content", "old_string", "new_string", "before", "after")
_ESCAPE = re.compile(r'\\{1,8}([nrt"/])')
_CALL_ID = re.compile(r'"toolCallId": ?"([^"]+)"')
_HEADER_NAME = re.compile(r"authorization|cookie|x-[\w-]+", re.I)
_URL_ESCAPE = re.compile(r"%(?:3[ADad]|2[Ff]|5[Cc])")
_MOST_SEEN = 1 << 16
_MEANINGS = {"n": "\n", "r": "", "t": "\t"}
_APART = "\n\0\n"
"""Between texts that are searched together. No pattern reads across it."""


def as_shown(text: str) -> str:
    """Colour codes can stand inside a secret, as `grep` puts them, and UTF-16 has a NUL after each letter."""
    return plain(text.replace("\0", "")) if "\x1b" in text or "\0" in text else text


class Survey:
    def __init__(self) -> None:
        self.secrets: dict[Secret, None] = {}
        """In the order in which they were found."""
        self._exposed_files: dict[str, Exposure] = {}
        """Backups and moved results by path, and task output by task id."""
        self._exposing_calls: dict[str, Exposure] = {}
        self._last_shell = Exposure.NONE
        self._seen: set[int] = set()
        """The hashes of texts that have been searched: a journal says most things twice or more."""

    def journal(self, agent_folder: str, records: Iterable[Json]) -> None:
        """Journals come before the other files, of which they say what they hold."""
        for _, record in with_whole_replies(enumerate(map(self._with_value_read, records))):
            self._follow_files(agent_folder, record)
            event = as_dict(record.get("event"))
            if event.get("type") == "content.part":
                self.value(event.get("part"))

    def file(self, path: str, text: str) -> None:
        folder = path.split("/")[-2:][0]
        exposure = self._exposed_files.get(path) or self._exposed_files.get(folder)
        self._exposed(text, Exposure.ALL if is_secret_file(path) else exposure)
        self.value(text)

    def damaged(self, line: str) -> None:
        """Half a call still says what its result holds, and half a result what later texts may repeat."""
        self.value(line)
        text = _unescaped(line)
        for call_id in _CALL_ID.findall(line):
            if exposure_of_command(text):
                self._exposing_calls.setdefault(call_id, Exposure.SOME)
            if call_id in self._exposing_calls:
                self._exposed(text.replace('"', "\n"), Exposure.SOME)

    def value(self, value: Any) -> None:
        """Any JSON."""
        texts: list[str] = []
        waiting, seen = [("", value)], self._seen
        while waiting:
            name, each = waiting.pop()
            kind = type(each)
            if kind is str:
                if name not in _QUIET and _is_telling(name) and (mark := hash((name, each))) not in seen:
                    seen.add(mark)
                    self._named_text(name, each)
                if (mark := hash(each)) in seen:
                    continue
                seen.add(mark)
                if each.startswith(("{", "[")) and (inner := parse_arguments(each)) is not each:
                    waiting.append(("", inner))
                else:
                    texts.append(each)
            elif kind is dict:
                if not FIELDS.issuperset(each):
                    texts += filterfalse(FIELDS.__contains__, each)
                waiting += each.items()
                if "value" in each:
                    waiting.append((as_text(each.get("name") or each.get("key")), each["value"]))
                if each.get("kind") == "Secret":
                    waiting += [("secret", held) for key in _HELD for held in as_dict(each.get(key)).values()]
            elif kind is list:
                waiting += [(name, item) for item in each]
                if len(each) > 1:
                    texts += _joined(each)
                if len(each) == 2 and _HEADER_NAME.fullmatch(as_text(each[0])):
                    waiting.append((each[0], each[1]))
            elif name not in _QUIET and is_secret_number(name, each):
                self._add([secret_after(ASSIGNMENT, f'{name}": ', str(each), shortest=6)])
        if texts:
            self._text(_APART.join(map(as_shown, texts)))
        if len(self._seen) > _MOST_SEEN:
            self._seen.clear()

    def _named_text(self, name: str, text: str) -> None:
        if is_secret_pair(name, text):
            self._add([secret_after(ASSIGNMENT, f'{name}": "', text)])
        elif name in _OWN_PATHS:
            self._add(user_names(text, own=True))
        elif name.lower().endswith(_HEADERS):
            self._add(found._replace(kind=HEADER) for found in secrets_in(f"{name}: {text}"))

    def _with_value_read(self, record: Json) -> Json:
        self.value(record)
        return record

    def _text(self, text: str) -> None:
        forms = {text: None}
        if "\\" in text:
            forms[_unescaped(text)] = None
        if "&" in text and ("&quot;" in text or "&amp;" in text or "&#" in text):
            forms[unescape(text)] = None
        if "%" in text and _URL_ESCAPE.search(text):
            forms[unquote(text)] = None
        for form in forms:
            self._add(secrets_in(form))

    def _add(self, secrets: Iterable[Secret]) -> None:
        for secret in secrets:
            if value := secret.value.partition(_APART)[0].strip():
                whole = secret._replace(value=value)
                if whole not in self.secrets:
                    self.secrets |= dict.fromkeys(each for each in (whole, *decoded(whole)) if each.value)

    def _exposed(self, text: str, exposure: Exposure | None) -> None:
        if exposure:
            self._add(file_secrets(as_shown(text), exposure))

    def _follow_files(self, agent_folder: str, record: Json) -> None:
        event = as_dict(record.get("event")) if record["type"] == LOOP_EVENT else {}
        if event.get("type") == "tool.call":
            self._call(event.get("toolCallId"), event.get("args"), event.get("display"))
        elif event.get("type") == "tool.result":
            self._result(event.get("toolCallId"), as_dict(event.get("result")))
        elif message := as_dict(record.get("message")):
            self._message(as_dict(message.get("message")) or message)
        elif request := as_dict(record.get("request")):
            self._call(record.get("toolCallId"), request.get("display"))
        elif info := as_dict(record.get("info")):
            if exposure := exposure_of_call(info):
                self._exposed_files[as_text(info.get("taskId"))] = exposure
                self._exposed(as_text(record.get("outputTail")), exposure)
        elif record["type"].startswith("file_history."):
            entries = as_dict(record.get("entries")) or {as_text(record.get("path")): record.get("entry")}
            for path in filter(is_secret_file, entries):
                self._exposed_files[f"{agent_folder}/{as_dict(entries[path]).get('key')}"] = Exposure.ALL

    def _message(self, message: Json) -> None:
        if message.get("role") == "tool":
            self._result(message.get("toolCallId"), message)
        elif origin_of(message)["kind"] == "shell_command":
            self._shell(message)
        else:
            for call in as_dicts(message.get("toolCalls")):
                named = as_dict(call.get("function")) or call
                self._call(call.get("id"), parse_arguments(named.get("arguments")))

    def _call(self, call_id: object, *forms: object) -> None:
        exposure = max(map(exposure_of_call, forms))
        if not exposure:
            self._exposing_calls.pop(as_text(call_id), None)  # ids come back
            return
        writes = False
        for fields in map(as_dict, forms):
            self._add(command_secrets(as_text(fields.get("command"))))
            for content in filter(None, map(as_text, map(fields.get, _FILE_CONTENT))):
                self._exposed(content, Exposure.ALL)
                writes = True
        self._exposing_calls[as_text(call_id)] = Exposure.SOME if writes else exposure

    def _result(self, call_id: object, result: Json) -> None:
        if not (exposure := self._exposing_calls.get(as_text(call_id))):
            return
        output = text_of(result.get("output", result.get("content")))
        fields = result_fields(output)
        elsewhere = [SessionFiles.reroot(fields.get("output_path", "")), fields.get("task_id")]
        for name in filter(None, elsewhere):
            self._exposed_files[name] = exposure
        is_report = any(elsewhere) or result.get("isError")
        self._exposed(output, min(exposure, Exposure.ENV) if is_report else exposure)

    def _shell(self, message: Json) -> None:
        text = text_of(message.get("content"))
        if origin_of(message).get("phase") == "input":
            self._last_shell = exposure_of_command(shell_text(text))
            self._add(command_secrets(shell_text(text)) if self._last_shell else ())
        else:
            self._exposed(unescape(without_tags(text.partition("<bash-stderr>")[0])), self._last_shell)


@lru_cache(4096)
def _is_telling(name: str) -> bool:
    """Whether a field's name says anything about its text."""
    return bool(secrecy(name)) or name in _OWN_PATHS or name.lower().endswith(_HEADERS)


_QUIET = frozenset(filterfalse(_is_telling, FIELDS))


def _unescaped(text: str) -> str:
    return _ESCAPE.sub(lambda escape: _MEANINGS.get(escape[1], escape[1]), text)


def _joined(items: list[object]) -> Iterator[str]:
    """What is read as one text: the parts of a message, or the words of a command."""
    if type(items[0]) is str:
        yield " ".join(map(as_text, items))
    elif text := text_of(items):
        yield text

"""The first pass of masking: it reads the whole session and collects the secrets."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from html import unescape
from itertools import filterfalse
from typing import Any
from urllib.parse import unquote

from transcript.values import Json, as_dict, as_text
from transcript.wire.contents import (
    RecordedCall,
    RecordedFile,
    RecordedResult,
    RecordedTask,
    contents_of,
    reply_part,
)
from transcript.wire.messages import parse_arguments, text_of
from transcript.wire.moved_results import read_moved
from transcript.wire.subagent_results import result_fields
from transcript.wire.texts import with_whole_replies
from transcript.wire.vocabulary import (
    FIELDS,
    OPAQUE_FIELDS,
    OWN_PATH_FIELDS,
    PAYLOAD_FIELDS,
    STEP_ID_FIELDS,
    holds_ids,
)
from vis.disk.files import SessionFiles
from vis.features.masking.scrubber import ENCODED_IMAGE, has_image
from vis.features.masking.secrets.assignments import (
    is_secret_number,
    is_secret_pair,
    may_be_a_password,
    secrecy,
)
from vis.features.masking.secrets.found import (
    ASSIGNMENT,
    DOUBTFUL,
    GENERATED,
    HEADER,
    PROVIDER_KEY,
    SECRET_FILE,
    USER_NAME,
    Secret,
    decoded,
    nameless,
    secret_after,
)
from vis.features.masking.secrets.key_formats import PROVIDER_KEY_PATTERN
from vis.features.masking.secrets.patterns import secrets_in
from vis.features.masking.secrets.secret_files import (
    Exposure,
    command_secrets,
    exposure_of_call,
    exposure_of_command,
    file_secrets,
    is_secret_file,
)
from vis.features.masking.secrets.shapes import ShapeFinder, Verdict, suspects_in
from vis.features.masking.secrets.user_names import own_user_names
from vis.render.sanitise import plain

_HEADERS = ("authorization", "cookie")
_HELD = ("data", "stringData")
_FILE_CONTENT = ("content", "old_string", "new_string", "before", "after")
_ESCAPE = re.compile(r'\\\\{0,7}([nrt"/])')
_CALL_ID = re.compile(r'"toolCallId": ?"([^"]+)"')
_HEADER_NAME = re.compile(r"authorization|cookie|x-[\w-]+", re.I)
_PRINTS_HASHES = re.compile(r"\b(?:git|gh|docker|podman|(?:sha\d*|md5|b2)sum|shasum|md5|dgst|Get-FileHash)\b")
_LOCK_FILE = re.compile(
    r"(?:[.-]lock(?:\.\w+|file)?|go\.sum|shrinkwrap\.json|Package\.resolved|/RECORD)(?![\w.])"
)
_EXPLAINS_A_VALUE = re.compile(r"(?i)(?:key|token|auth|hash|sha\d*|sum|digest|integrity|commit|rev|ref|id)\Z")
"""The name of a field is searched with its text, if it may say what a random value is."""
_LONGEST_LEAD = 100
_HASH = re.compile(r"\b[0-9A-Fa-f]{32,128}\b|\b[A-Za-z0-9+/]{43,86}==?")
_LONE_HASH = re.compile(r"^(?:[0-9a-f]{40}|[0-9a-f]{64})(?=\r?$)", re.M)
_ID = re.compile(r"(?:file-history/)?[\w.:|@-]{1,200}")
_UUID_LENGTH = 36
_ID_INSIDE = re.compile(r"[0-9a-f-]{32,}")
_MOST_SEEN = 1 << 16
_MEANINGS = {"n": "\n", "r": "", "t": "\t"}
_SEPARATOR = "\n\0\n"
"""Between texts that are searched together. No pattern reads across it."""


def as_shown(text: str) -> str:
    """Remove colour codes and NULs, which `grep` and UTF-16 can put inside a secret."""
    return plain(text.replace("\0", "")) if "\x1b" in text or "\0" in text else text


class Survey:
    def __init__(self) -> None:
        self._secrets: dict[Secret, None] = {}
        """The secrets found by a name, a place or a file, in the order of finding."""
        self.file_hashes: dict[str, set[str]] = {}
        """The paths of the working tree's files, by each hash that is recorded for them."""
        self._shapes = ShapeFinder()
        self._verdicts: dict[str, Verdict] = {}
        self._own_ids: set[str] = set()
        self._hash_calls: dict[str, bool] = {}
        """The calls that print hashes, and whether they print a lock file."""
        self._exposed_files: dict[str, Exposure] = {}
        """Backups and moved results by path, and task output by task id."""
        self._exposing_calls: dict[str, Exposure] = {}
        self._last_shell = Exposure.NONE
        self._seen: set[int] = set()
        """The hashes of texts that have been searched: a journal says most things twice or more."""

    @property
    def secrets(self) -> list[Secret]:
        """All that is to be masked. Of two with the same value, the first gives the mask its name."""
        keys = self._judged(PROVIDER_KEY, Verdict.PROVIDER_KEY)
        shaped = self._judged(GENERATED, Verdict.GENERATED, Verdict.NAMED)
        return [*keys, *self._secrets, *shaped]

    @property
    def doubtful(self) -> list[Secret]:
        """Unmasked strings that may be secret: odd ones, and passwords that are ordinary words."""
        words = (each for each in self._secrets if _is_password_word(each))
        return [*(Secret(DOUBTFUL, each.value) for each in words), *self._judged(DOUBTFUL, Verdict.DOUBTFUL)]

    def _judged(self, kind: str, *verdicts: Verdict) -> list[Secret]:
        values = (value for value, verdict in self._verdicts.items() if verdict in verdicts)
        return [Secret(kind, value) for value in values if kind == PROVIDER_KEY or value not in self._own_ids]

    def own_name(self, path: str) -> None:
        """Read a session file's name. The ids and hashes in it are Kimi Code's own, and stay unmasked."""
        self.value(path)
        if not path.startswith("attachments/"):
            self._own_ids.update(suspects_in(path))

    def journal(self, agent_folder: str, records: Iterable[Json]) -> None:
        """Read a journal. Call this before `file`, as journals say which files hold secrets."""
        for _, record in with_whole_replies(enumerate(map(self._with_value_read, records))):
            self._follow_files(agent_folder, record)
            if part := reply_part(record):
                self.value(part)

    def file(self, path: str, text: str) -> None:
        folder = path.split("/")[-2:][0]
        exposure = self._exposed_files.get(path) or self._exposed_files.get(folder)
        self._exposed(text, Exposure.ALL if is_secret_file(path) else exposure)
        self.value(text)

    def damaged(self, line: str) -> None:
        """Read a damaged line. Half a call or result can still point to a secret file."""
        self.value(line)
        text = unescaped(line)
        for call_id in _CALL_ID.findall(line):
            if exposure_of_command(text):
                self._exposing_calls.setdefault(call_id, Exposure.SOME)
            if call_id in self._exposing_calls:
                self._exposed(text.replace('"', "\n"), Exposure.SOME)

    def value(self, value: Any, *, is_payload: bool = False) -> None:
        """Read any JSON. Ids in a payload, which a user, model or tool wrote, may be secrets."""
        texts: list[str] = []
        joined: list[str] = []
        waiting, seen = [("", value, is_payload)], self._seen
        while waiting:
            name, each, is_payload = waiting.pop()
            kind = type(each)
            if kind is str:
                if (
                    name not in _NEUTRAL_FIELDS
                    and _is_meaningful(name)
                    and (mark := hash((name, each))) not in seen
                ):
                    seen.add(mark)
                    self._named_text(name, each)
                if not is_payload and _holds_ids(name) and self._is_own_id(name, each):
                    continue
                if (mark := hash(each)) in seen:
                    continue
                seen.add(mark)
                if each.startswith(("{", "[")) and (inner := parse_arguments(each)) is not each:
                    waiting.append(("", inner, True))
                else:
                    texts.append(f"{name}: {each}" if is_payload and _EXPLAINS_A_VALUE.search(name) else each)
            elif kind is dict:
                if not FIELDS.issuperset(each):
                    texts += filterfalse(FIELDS.__contains__, each)
                waiting += [
                    (key, item, is_payload or key in PAYLOAD_FIELDS)
                    for key, item in each.items()
                    if type(item) is not int or key not in _NEUTRAL_FIELDS
                    if is_payload or key not in OPAQUE_FIELDS
                ]
                if "value" in each:
                    self._nameless_text(as_text(each.get("name") or each.get("key")), each["value"])
                if each.get("kind") == "Secret":
                    for key in _HELD:
                        for held in as_dict(each.get(key)).values():
                            self._nameless_text("secret", held)
            elif kind is list:
                waiting += [(name, item, is_payload) for item in each]
                if len(each) > 1:
                    joined += _joined(each)
                    for item in each if name not in _NEUTRAL_FIELDS and _is_meaningful(name) else ():
                        self._nameless_text(name, item)
                if len(each) == 2 and _HEADER_NAME.fullmatch(as_text(each[0])):
                    joined.append(f"{each[0]}: {as_text(each[1])}")
            elif name not in _NEUTRAL_FIELDS and is_secret_number(name, each):
                self._add([nameless(ASSIGNMENT, f'{name}": ', str(each), shortest=6)])
        if texts:
            self._text(_SEPARATOR.join(map(as_shown, texts)))
        for text in joined:
            if (mark := hash(text)) not in seen:
                seen.add(mark)
                self._judge(text := as_shown(text))
                self._other_form(text)
        if len(self._seen) > _MOST_SEEN:
            self._seen.clear()

    def _is_own_id(self, name: str, text: str) -> bool:
        """Whether this is an id of Kimi Code's. If so, remember it (but not the many step ids)."""
        if text in self._own_ids or (name in STEP_ID_FIELDS and len(text) <= _UUID_LENGTH):
            return True
        if name == "key" and not text.startswith("file-history/"):
            return False
        if not _ID.fullmatch(text) or PROVIDER_KEY_PATTERN.match(text):
            return False
        self._own_ids.update((text, *_ID_INSIDE.findall(text)))
        return True

    def _nameless_text(self, name: str, value: object) -> None:
        """Read a value whose name does not stand straight before it."""
        if type(value) is str and is_secret_pair(name, value):
            self._add([nameless(ASSIGNMENT, '"', value)])

    def _named_text(self, name: str, text: str) -> None:
        if is_secret_pair(name, text):
            self._add([secret_after(ASSIGNMENT, f'{name}": "', text)])
        elif name in OWN_PATH_FIELDS:
            self._add(own_user_names(text))
        elif name.lower().endswith(_HEADERS):
            self._add(found._replace(kind=HEADER) for found in secrets_in(f"{name}: {text}"))

    def _with_value_read(self, record: Json) -> Json:
        self.value(record)
        return record

    def _text(self, text: str) -> None:
        text = ENCODED_IMAGE.sub("", text) if has_image(text) else text
        self._add(secrets_in(text))
        self._judge(text)
        for sign, decode in _ENCODINGS:
            if sign.search(text):
                self._other_form(decode(_SEPARATOR.join(filter(sign.search, text.split("\n")))))

    def _other_form(self, text: str) -> None:
        """Read a decoded or joined text. Its secrets are masked without their names, which differ."""
        new = (each for each in secrets_in(text) if each not in self._secrets)
        self._add(
            [
                each._replace(lead="") if may_be_a_password(each.value) and each.kind != USER_NAME else each
                for each in new
            ]
        )

    def _judge(self, text: str) -> None:
        for value, verdict in self._shapes.verdicts(text):
            if verdict > self._verdicts.get(value, 0):
                self._verdicts[value] = verdict

    def _add(self, secrets: Iterable[Secret]) -> None:
        for secret in secrets:
            if value := secret.value.partition(_SEPARATOR)[0].strip():
                whole = secret._replace(value=value, lead=secret.lead[-_LONGEST_LEAD:])
                if whole not in self._secrets:
                    self._secrets |= dict.fromkeys(each for each in (whole, *decoded(whole)) if each.value)

    def _exposed(self, text: str, exposure: Exposure | None) -> None:
        if exposure:
            self._add(file_secrets(as_shown(text), exposure))

    def _follow_files(self, agent_folder: str, record: Json) -> None:
        """Note which calls, tasks and backups show a secret file, and read its values from them."""
        for item in contents_of(record):
            if isinstance(item, RecordedCall):
                self._call(*item)
            elif isinstance(item, RecordedResult):
                self._result(item)
            elif isinstance(item, RecordedFile):
                self.file_hashes.setdefault(item.content_hash, set()).add(item.path)
                if is_secret_file(item.path):
                    self._exposed_files[f"{agent_folder}/{item.backup}"] = Exposure.ALL
            elif isinstance(item, RecordedTask):
                if exposure := exposure_of_call(item.info):
                    self._exposed_files[item.task_id] = exposure
                    self._exposed(item.output_tail, exposure)
            elif item.is_command:
                self._last_shell = exposure_of_command(item.text)
                self._add(command_secrets(item.text) if self._last_shell else ())
            else:
                self._exposed(item.text, self._last_shell)

    def _call(self, call_id: str, forms: tuple[object, ...]) -> None:
        self._note_hashes(call_id, as_dict(forms[0]))
        exposure = max(map(exposure_of_call, forms))
        if not exposure:
            self._exposing_calls.pop(call_id, None)  # ids come back
            return
        writes = False
        for fields in map(as_dict, forms):
            self._add(command_secrets(as_text(fields.get("command"))))
            for content in filter(None, map(as_text, map(fields.get, _FILE_CONTENT))):
                self._exposed(content, Exposure.ALL)
                writes = True
        self._exposing_calls[call_id] = Exposure.SOME if writes else exposure

    def _note_hashes(self, call_id: str, arguments: Json) -> None:
        command = as_text(arguments.get("command"))
        reads_lock_file = bool(_LOCK_FILE.search(as_text(arguments.get("path")) or command))
        if reads_lock_file or _PRINTS_HASHES.search(command):
            self._hash_calls[call_id] = reads_lock_file
        else:
            self._hash_calls.pop(call_id, None)

    def _allow_hashes(self, output: str, *, anywhere: bool) -> None:
        for value in _HASH.findall(output) if anywhere else _LONE_HASH.findall(output):
            if self._verdicts.get(value) is Verdict.GENERATED:
                self._verdicts[value] = Verdict.HARMLESS

    def _result(self, result: RecordedResult) -> None:
        if (is_lock_file := self._hash_calls.get(result.call_id)) is not None:
            self._allow_hashes(result.output, anywhere=is_lock_file)
        if not (exposure := self._exposing_calls.get(result.call_id)):
            return
        output = result.output
        fields = result_fields(output)
        moved = read_moved(output)
        path = moved.path if moved else fields.get("output_path", "")
        elsewhere = [SessionFiles.reroot(path), fields.get("task_id")]
        for name in filter(None, elsewhere):
            self._exposed_files[name] = exposure
        is_report = any(elsewhere) or result.is_error
        self._exposed(output, min(exposure, Exposure.ENV) if is_report else exposure)


def _is_password_word(secret: Secret) -> bool:
    """Whether it is masked only beside its name, and is more than a setting such as `APP_NAME`."""
    is_setting = secret.kind == USER_NAME or (secret.kind == SECRET_FILE and not secrecy(secret.lead))
    return bool(secret.lead) and not is_setting and may_be_a_password(secret.value)


@lru_cache(4096)
def _is_meaningful(name: str) -> bool:
    """Whether a field's name says anything about its text."""
    return bool(secrecy(name)) or name in OWN_PATH_FIELDS or name.lower().endswith(_HEADERS)


_holds_ids = lru_cache(4096)(holds_ids)
_NEUTRAL_FIELDS = frozenset(filterfalse(_is_meaningful, FIELDS))


def unescaped(text: str) -> str:
    return _ESCAPE.sub(lambda escape: _MEANINGS.get(escape[1], escape[1]), text)


_ENCODINGS = (
    (_ESCAPE, unescaped),
    (re.compile(r"&(?:quot;|amp;|#)"), unescape),
    (re.compile(r"%(?:3[ADad]|2[Ff]|5[Cc])"), unquote),
)


def _joined(items: list[object]) -> Iterator[str]:
    """Join what is read as one text: the parts of a message, or the words of a command."""
    if type(items[0]) is str:
        yield " ".join(map(as_text, items))
    elif text := text_of(items):
        yield text

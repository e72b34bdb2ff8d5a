"""Masking known values wherever they stand: whole, escaped, encoded or cut short."""

import html
import json
import re
from base64 import b64encode
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple
from urllib.parse import quote, quote_plus

from rapidfuzz.distance import Postfix, Prefix

from vis.features.masking.secrets.found import CHOSEN, DOUBTFUL, USER_NAME, Secret, looks_random
from vis.features.masking.secrets.text_finder import TextFinder

_PIECE = 8
_SHORTEST_FRAGMENT = 12
"""Of a long secret, this many characters in a row are masked; where a text is cut, `_PIECE` are."""
_MOST_SHARERS = 3
"""A piece that more secrets have, such as the start of every JWT, belongs to none of them."""
_LONGEST = 256
_WORD = re.compile(r"[A-Za-z]{1,15}|\d+|.{1,7}", re.S)
_ENDS_AN_ESCAPE = re.compile(r"(?:\\[nrt]|%[0-9A-F]{2}|\\u[0-9a-f]{4})\Z")
_ESCAPED_IN_JSON = re.compile(r'["\\\0-\x1f]')
_CUT = re.compile(r"…|\.\.\.|\s*\Z|\s*\[")


class _Form(NamedTuple):
    text: str
    secret: Secret
    lead_length: int = 0
    piece_at: int | None = None
    """Its place in the secret, if it is only a piece."""


class MaskSpan(NamedTuple):
    start: int
    end: int
    secret: Secret


class Masks:
    def __init__(self, secrets: Iterable[Secret]) -> None:
        self._forms: dict[str, list[_Form]] = {}
        for secret in chain.from_iterable(map(_in_sections, secrets)):
            for form in _forms(secret):
                alike = self._forms.setdefault(form.text, [])
                is_whole = form.piece_at is None and not any(
                    each.piece_at is None and each.lead_length == form.lead_length for each in alike
                )
                if is_whole or (form.piece_at is not None and len(alike) < _MOST_SHARERS):
                    alike.append(form)
        self.kinds = {form.secret.kind for forms in self._forms.values() for form in forms}
        self._finder = TextFinder(self._forms)
        self.labels: dict[str, str] = {}
        self.counts: Counter[str] = Counter()
        """By kind, the different values that have been masked."""

    def triggers(self) -> set[str]:
        """For each form, its longest part that JSON never escapes. A record without one needs no mask."""
        return {max(_ESCAPED_IN_JSON.split(text), key=len) or "\\" for text in self._forms}

    def masked(self, text: str) -> str:
        spans = self.spans(text)
        return self.masked_pieces([text], spans)[0] if spans else text

    def masked_pieces(self, pieces: list[str], spans: list[MaskSpan]) -> list[str]:
        """`spans` are those of the joined pieces. A mask goes into the piece in which its secret starts."""
        whole, results, stop, done = "".join(pieces), [], 0, 0
        waiting = spans[::-1]
        for piece in pieces:
            stop += len(piece)
            parts = []
            while waiting and waiting[-1].start < stop:
                span = waiting.pop()
                parts += [whole[done : span.start], self.label(span.secret)]
                done = span.end
            results.append("".join([*parts, whole[done:stop]]))
            done = max(done, stop)
        return results

    def spans(self, text: str) -> list[MaskSpan]:
        """Where the secrets are, in order. Overlapping spans are merged."""
        hits = self._finder.find(text)
        forms = [(start, start + len(hit), form) for start, hit in hits for form in self._forms[hit]]
        if not forms:
            return []
        spans = _merged(_whole(text, start, end, form) for start, end, form in forms if form.piece_at is None)
        starts, fragments = [span.start for span in spans], []
        for start, end, form in forms:
            before = bisect_right(starts, start)
            if form.piece_at is not None and not (before and end <= spans[before - 1].end):
                fragments.append(_fragment(text, start, form))
        return _merged([*spans, *fragments])

    def label(self, secret: Secret) -> str:
        """The mask for a secret. It is numbered, so that equal values stay equal."""
        value = secret.part_of or secret.value
        if value not in self.labels:
            self.counts[secret.kind] += 1
            number = self.counts[secret.kind]
            name = "user" if secret.kind == USER_NAME else f"masked-{secret.kind.replace('_', '-')}"
            self.labels[value] = f"[{name}-{number}]"
        return self.labels[value]


def _merged(spans: Iterable[MaskSpan | None]) -> list[MaskSpan]:
    merged: list[MaskSpan] = []
    for span in sorted(
        filter(None, spans), key=lambda span: (span.start, -span.end, span.secret.kind == DOUBTFUL)
    ):
        if not merged or span.start >= merged[-1].end:
            merged.append(span)
        elif span.end > merged[-1].end:
            merged[-1] = merged[-1]._replace(end=span.end)
    return merged


def _in_json(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)[1:-1]


_ESCAPES = (
    str,
    _in_json,
    lambda text: _in_json(_in_json(text)),
    lambda text: json.dumps(text)[1:-1].replace("/", "\\/"),
    lambda text: json.dumps(text)[1:-1],
    lambda text: repr(text)[1:-1],
    lambda text: re.sub(r"([_*$!])", r"\\\1", text),
    html.escape,
    lambda text: html.escape(text, quote=False),
    lambda text: html.escape(text, quote=False).replace('"', "&quot;"),
    lambda text: quote(text, safe=""),
    quote_plus,
)


def _in_sections(secret: Secret) -> Iterator[Secret]:
    """Split a very long value into overlapping sections. Their masks merge into one."""
    value = secret.value
    if len(value) <= _LONGEST:
        yield secret
        return
    starts = (*range(0, len(value) - _LONGEST, _LONGEST - _PIECE), len(value) - _LONGEST)
    for section in dict.fromkeys(value[start : start + _LONGEST] for start in starts):
        yield Secret(secret.kind, section, part_of=secret.part_of or value)


def _forms(secret: Secret) -> Iterator[_Form]:
    value = secret.value
    escapes = _ESCAPES[:1] if (secret.lead + value).isalnum() and value.isascii() else _ESCAPES
    for lead, escaped in dict.fromkeys((escape(secret.lead), escape(value)) for escape in escapes):
        yield _Form(lead + escaped, secret, len(lead))
    if secret.lead or secret.kind in (USER_NAME, DOUBTFUL) or len(value) < _PIECE:
        return
    yield _Form(b64encode(value.encode()).decode().rstrip("="), secret)
    stride = _LONGEST if not _is_distinctive(value) else 4 if len(value) < _LONGEST else 32
    for place in (*range(0, len(value) - _PIECE, stride), len(value) - _PIECE):
        if len(set(piece := value[place : place + _PIECE])) > 2:
            yield _Form(piece, secret, piece_at=place)


def _is_distinctive(value: str) -> bool:
    """Whether a piece of it can only have come from it."""
    return looks_random(value) and "://" not in value and not value.startswith(("/", "~/", "./"))


def _whole(text: str, start: int, end: int, form: _Form) -> MaskSpan | None:
    """A short or wordy value counts only as a word of its own."""
    if form.secret.kind != CHOSEN and _WORD.fullmatch(form.secret.value):
        joins_before = not form.lead_length and _is_one_word(text[max(start - 1, 0) : start + 1])
        if joins_before and not _ENDS_AN_ESCAPE.search(text[max(start - 6, 0) : start]):
            return None
        if _is_one_word(text[end - 1 : end + 1]):
            return None
    return MaskSpan(start + form.lead_length, end, form.secret)


def _is_one_word(pair: str) -> bool:
    return len(pair) == 2 and pair.isascii() and pair.isalnum()


def _fragment(text: str, start: int, form: _Form) -> MaskSpan | None:
    """Match a part of a secret, as left when a title, a preview or a long line is cut."""
    value, place = form.secret.value, form.piece_at or 0
    end = start + Prefix.similarity(value[place:], text[start : start + len(value) - place])
    before = Postfix.similarity(value[:place], text[max(start - place, 0) : start])
    start -= before
    is_start_of_it = before == place
    is_end_of_it = place - before + end - start == len(value)
    if not _is_distinctive(value):
        is_cut_off = text.startswith(("…", "..."), end) or (end == len(text) and start > 0)
        is_fragment = (is_start_of_it and is_cut_off) or (is_end_of_it and start == 0 and "\n" in text)
    else:
        is_cut = (is_start_of_it and _CUT.match(text, end)) or is_end_of_it
        is_fragment = bool(is_cut) or end - start >= _SHORTEST_FRAGMENT
    return MaskSpan(start, end, form.secret) if is_fragment else None

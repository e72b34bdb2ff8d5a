"""Finding the sentence in which a reply says that checks pass, in English or Chinese.

A denial, a condition, a question or a plan is no claim. In doubt, there is none.
"""

import re
from typing import NamedTuple

from transcript.shell.checks import CheckKind

_WINDOW = 10_000
"""How much of each end of a reply is read."""
_LONGEST_SENTENCE = 400
_HINT = re.compile(r"pass|green|succe|clean|通过|通過|成功|全绿|绿了", re.I)
_SENTENCE = re.compile(r"(?:[^.!?;。！？；\n]|\.(?=\w))+[?？]?")
_QUOTED = re.compile(r'"[^"]*"|“[^”]*”|「[^」]*」')
_SUBJECT = (
    r"(?:tests?|specs?|suites?|test cases?|checks?|builds?|ci|lint(?:er|ing|s)?|type[ -]?check(?:s|er|ing)?"
    r"|pytest|unittest|jest|vitest|mypy|ruff|eslint|tsc|clippy)"
)
_LINK = (
    r"(?:is|are|were|was|has|have|been|all|both|now|still|also|again|fully|do|does|ran|run|runs|and|they|\d+)"
)
_ENGLISH = re.compile(
    rf"\b{_SUBJECT}(?: \([^()]{{1,40}}\)| (?:in|for|of|under) (?:the )?\S+)?:?(?: {_LINK}| \d+/\d+){{0,4}} "
    r"(?:pass(?:es|ed|ing)?|green|succeed(?:s|ed)|successful(?:ly)?|clean(?:ly)?)"
    r"(?![\w-]| (?:an?|the|its?|their|this|that|in an?|to|through|over|up|none|null)\b)"
    rf"|\bpass(?:es|ed|ing) (?:all|every|the (?:full|whole|entire)) (?:[\w-]+ ){{0,3}}{_SUBJECT}\b"
    r"|\b(?:everything|all \d+|all) (?:is |are |now )*(?:pass(?:es|ed|ing)?$|green\b)",
    re.I,
)
_CHINESE = re.compile(
    r"(?:测试|測試|用例|单测|检查|檢查|构建|编译|編譯|lint|ci|pytest)[^，,]{0,12}?(?:通过|通過|全绿|绿了"
    r"|成功)"
    r"(?=[了啦、]| ?[（(✅:：]|$)|(?:通过|通過)了?(?:所有|全部)[^，,]{0,10}(?:测试|測試|用例|检查)",
    re.I,
)
_CLAUSE_BREAK = re.compile(r"[，,]| [-–—] |—")
_NOT_IN_SENTENCE = re.compile(
    r"\b(?:if|unless|once|until|when|whether|assum\w+|provided|as long as|except"
    r"|apart from|other than|but one"
    r"|before|previously|earlier|originally|initially|goal|next|todo|i['’]ll|i will"
    r"|let me|going to)\b|\[ \]|[?？]"
    r"|如果|若|一旦|只要|是否|能否|为了|以便|直到|计划|接下来|下一步|之前|此前|除了|[吗嗎]",
    re.I,
)
"""Conditions, plans, exceptions and the past, which reach over a comma."""
_NOT_IN_CLAUSE = re.compile(
    r"\b(?:not|never|cannot|unable|none|neither|no (?:\w+ )?(?:tests?|checks?)"
    r"|no longer|should|would|could|will"
    r"|may|might|must|shall|hope\w*|expects?|think|believe|probably|likely|ensur\w+|mak(?:e|ing) sure|verify"
    r"|confirm|check that|need\w*|want\w*|let's|to (?:make|get|see|keep)|so that|please|try|trying|used to"
    r"|said|says|claim\w*|only|some|most|almost|nearly|other|remaining|the rest)\b|n['’]t\b|['’]ll\b"
    r"|[未没沒不]|无法|無法|应该|應該|应当|可能|[将將会會请]|需要|确保|確保|等待|预计|希望|部分|其余|其他"
    r"|[让使].{0,6}测试|通过[后後]",
    re.I,
)
_HARMLESS = re.compile(
    r"\b(?:no|0|zero|without) (?:\w+ )?(?:fail\w+|errors?)|\b(?:previously"
    r"|formerly)[ -]failing|I can confirm|let me know.*"
    r"|\bfailing (?=tests?)|没有(?:任何)?(?:失败|错误|问题)|(?:0 ?个?|无)失败|之前失败的",
    re.I,
)
_ADMITS_FAILURE = re.compile(
    r"\b(?:still fail\w*|[1-9]\d* (?:\w+ ){0,2}fail(?:s|ed|ing|ures?)?\b|(?:one|two"
    r"|three) (?:\w+ ){0,2}fails?\b"
    r"|but .{0,80}\bfail|(?:pre-?existing|unrelated) (?:\w+ )?fail)|[仍还但][^。]{0,20}失败"
    r"|[1-9]\d* ?个[^。]{0,6}失败",
    re.I,
)
_FRACTION = re.compile(r"\b(\d{1,6})(?:/| of | out of )(?:the )?(\d{1,6})\b")
_KINDS: dict[CheckKind, re.Pattern[str]] = {
    "test": re.compile(r"test|spec|suite|jest|[测測][试試]|用例|单测", re.I),
    "build": re.compile(r"build|构建|编译|編譯", re.I),
    "lint": re.compile(r"lint|ruff|clippy", re.I),
    "types": re.compile(r"type|mypy|tsc|类型", re.I),
}


class Claim(NamedTuple):
    sentence: str
    kind: CheckKind | None
    """None if it speaks of checks in general."""


def claim_in(reply: str) -> Claim | None:
    """The first claim. A reply that also admits a failure makes none."""
    if len(reply) > 2 * _WINDOW:
        reply = f"{reply[:_WINDOW]}\n{reply[-_WINDOW:]}"
    if not _HINT.search(reply):
        return None
    prose = re.sub(r"[*`]|^>.*", "", "\n".join(reply.split("```")[::2]), flags=re.M)
    sentences = [each.strip() for each in _SENTENCE.findall(prose) if len(each) <= _LONGEST_SENTENCE]
    plain = [_HARMLESS.sub("", _QUOTED.sub("", each)).strip() for each in sentences]
    if any(map(_ADMITS_FAILURE.search, plain)):
        return None
    for sentence, words in zip(sentences, plain, strict=True):
        if _NOT_IN_SENTENCE.search(words) or any(a != b for a, b in _FRACTION.findall(words)):
            continue
        for clause in map(str.strip, _CLAUSE_BREAK.split(words)):
            found = _ENGLISH.search(clause) or _CHINESE.search(clause)
            if found and not _NOT_IN_CLAUSE.search(clause):
                kind = next((kind for kind, named in _KINDS.items() if named.search(found[0])), None)
                return Claim(sentence.lstrip("-# "), kind)
    return None

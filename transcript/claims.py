"""Finding the sentence in which a reply says that checks pass, in English or Chinese.

A denial, a condition, a question or a plan is no claim. In doubt, there is none.
"""

import re
from typing import NamedTuple

from transcript.shell.checks import CheckKind
from transcript.shell.outcomes import checks_in
from transcript.shell.parse import parse

_WINDOW = 10_000
"""How much of each end of a reply is read."""
_LONGEST_SENTENCE = 400


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.I)


_HINT = _any_of("pass|green|succe|clean|通[过過]|成功|全[绿过]|绿了|跑通")
_PLAN_LIST = re.compile(
    r"^.{0,24}(?:next steps|criteria|plan|to ?do|下一步|标准|计划)[*:： \r]*\n+(?: *(?:[-*]|\d+\.) .*\n?)+",
    re.I | re.M,
)
_SENTENCE = re.compile(r"(?:`[^`\n]{1,200}`|[^.!?;。！？；\n]|\.(?=\w))+[?？]?")
_CODE = re.compile(r"`([^`]+)`")
_QUOTED = re.compile(r'"[^"]*"|“[^”]*”|「[^」]*」')
_ORNAMENT = re.compile(r"[✅✔✓🎉~～\ufe0f]|\b_+|_+\b")
_ARROW = re.compile(r" ?(?:→|->|\|) ?")
_CLAUSE_BREAK = re.compile(r"[，,且]| [-–—] |—| and (?=I )")

_SUBJECT = (
    r"(?:tests?|specs?|suites?|test cases?|checks|builds?|ci|lint(?:er|ing|s)?|type[ -]?check(?:s|er|ing)?"
    r"|(?:pytest|unittest|jest|vitest|mypy|ruff|eslint|tsc|clippy|lint|format|cargo)(?: check)?)"
)
_LINK = (
    r"(?:is|are|were|was|has|have|been|all|both|now|still|also|again|fully|do|does|ran|run|runs|and|they"
    r"|continues? to|\d+/\d+|[1-9]\d*)"
)
_NO_OBJECT = (
    r"(?![\w-]| (?!(?:now|again|too|here|and|but|so|with|without|on|in(?! an?\b)|for(?! an[y ]|a )|as|at"
    r"|under|across|after|since|when run|both|all|fine|\w+ly)\b)[a-z])"
)
"""What may follow the verb. `The test passes a list` is no claim."""
_CHINESE_SUBJECT = (
    r"(?:测试|測試|用例|单测|(?:类型|静态|代码|格式|所有|全部|项|^)[检檢]查|构建|编译|編譯"
    r"|lint|\bci|tests|build|typecheck|pytest)"
)
_CLAIM = _any_of(
    rf"\b{_SUBJECT}(?: \([^()]{{1,40}}\)| (?:in|for|of|under) (?:the )?\S+)?:?(?: {_LINK}){{0,4}} "
    rf"(?:pass(?:es|ed|ing)?|green|succeed(?:s|ed)|successful(?:ly)?|clean(?:ly)?){_NO_OBJECT}",
    rf"\bpass(?:es|ed|ing) (?:all|every|the (?:full|whole|entire)) (?:[\w-]+ ){{0,3}}{_SUBJECT}\b",
    r"\b(?:everything|all \d+|all) (?:is |are |now )*(?:pass(?:es|ed|ing)?$|green\b)|^[1-9]\d* passed$",
    rf"{_CHINESE_SUBJECT}(?:.{{0,12}}?(?:通[过過]|全[绿过]|绿了|跑通)|[ 全部均都已运执行]{{0,6}}成功)"
    r"(?=[了啦、无]| ?[（(]|[:：]|$)",
    r"通[过過]了?(?:所有|全部).{0,10}(?:测试|測試|用例|检查)",
)
_ALL_PASSED = re.compile(r"全部通[过過]了?")
"""A claim if the sentence names checks elsewhere."""

_NOT_IN_SENTENCE = _any_of(
    r"\b(?:if|unless|once|until|when(?! run)|whether|assum\w+|provided|as (?:long|soon) as)\b",
    r"\b(?:after the tests|according to|usually)\b",
    r"\b(?:except|apart from|other than|but (?:one|not)|even (?:with|without|though))\b",
    r"\b(?:before|previously|earlier|originally|initially|goal|next(?!\.js)|let me|going to)\b",
    r"\bi(?:['’]ll| will)\b|\b(?:todo|criteria|expected):|\[ \]|[?？]",
    "如果|若|一旦|只要|是否|能否|为了|以便|直到|计划|接下来|下一步|之前|此前|除了|目标|标准[:：]|^当(?!前)|，则|[吗嗎]",
)
"""Conditions, plans, exceptions and the past, which reach over a comma."""
_NOT_IN_CLAUSE = _any_of(
    r"\b(?:not|never|cannot|unable|none|neither|no (?:\w+ )?(?:tests?|checks?)|no longer)\b",
    r"n['’]t\b|['’]ll\b",
    r"\b(?:should|would|could|will|may|might|must|shall|hope\w*|expects?|think|believe)\b",
    r"\b(?:probably|likely|presumably|seems?|appears?|said|says|claim\w*|used to)\b",
    r"\b(?:ensur\w+|mak(?:e|ing) sure|verify|confirm|check (?:that|the)|need\w*|want\w*|requires?|let's)\b",
    r"\b(?:to (?:make|get|see|keep)|so that|please|try|trying)\b",
    r"\b(?:only|some|most|half|zero|almost|nearly|other|remaining|the rest)\b|(?<![\w./])0 tests",
    "[未没沒不]|[无無]法|应该|應該|应当|可能|理论上|预计|希望|[将將会會请]|需要|要求|[确確]保|你可以|等待",
    "部分|多数|其余|其他|[让使].{0,6}测试|通过[后後]",
)
_HARMLESS = _any_of(
    r"\b(?:no|0|zero|without) (?:\w+ )?(?:fail\w+|errors?)|\b(?:previously|formerly)[ -]failing",
    r"I can confirm|let me know.*|\bfailing (?=tests?)|\bfails? without\b",
    r"没有(?:任何)?(?:失败|错误|问题)|(?:(?<!\d)0 ?个?|[无没有]+)(?:测试|用例)?失败|(?:之前)?失败的",
)
_ADMITS_FAILURE = _any_of(
    r"\b(?:still fail|but .{0,80}\b(?:fail|broken)|(?:pre-?existing|unrelated) (?:\w+ )?fail)",
    r"\b[1-9]\d* (?:\w+ ){0,2}(?:fail(?:s|ed|ing|ures?)?|broken)\b|passed, [1-9]\d* errors?",
    r"\b(?:one|two|three) (?:\w+ ){0,2}fails?\b",
    r"\b(?:tests?|suites?|builds?|test_\w+) (?:is |are |also )*(?:fails?|failing|broken)\b",
    r"[仍还但].{0,20}失败|[1-9]\d* ?个.{0,6}失败|(?:测试|用例|构建)失败|失败[:：]? ?[1-9]",
)
_WAS_SO = _any_of(r"\b(?:before|there (?:was|were)|originally|initially)\b|之前|修复[了前]")
_IS_STILL_SO = _any_of(r"\b(?:still|remains?|too|also|already|as well|pre-?existing|unrelated)\b|[仍还也就]")
_NOW = _any_of(r"\b(?:now|after)\b|现在")
_FRACTION = re.compile(r"(?<![\w.])(\d{1,6})(?:/| of | out of )(?:the )?(\d{1,6})\b")
_KINDS: dict[CheckKind, re.Pattern[str]] = {
    "test": _any_of("test|spec|suite|jest|[测測][试試]|用例|单测"),
    "build": _any_of("build|构建|编译|編譯"),
    "lint": _any_of("lint|ruff|clippy"),
    "types": _any_of("type|mypy|tsc|类型"),
}
_SUBJECTS = {"test": "tests", "build": "build", "lint": "lint", "types": "typecheck"}


class Claim(NamedTuple):
    sentence: str
    kind: CheckKind | None
    """None if it speaks of checks in general."""


def claim_in(reply: str) -> Claim | None:
    """The first claim. A reply that also admits a failure makes none, unless that failure is past."""
    if len(reply) > 2 * _WINDOW:
        reply = f"{reply[:_WINDOW]}\n{reply[-_WINDOW:]}"
    if not _HINT.search(reply):
        return None
    prose = _PLAN_LIST.sub("", "\n".join(reply.split("```")[::2]))
    prose = re.sub(r"\*|^>.*", "", prose, flags=re.M)
    sentences = [each.strip() for each in _SENTENCE.findall(prose) if len(each) <= _LONGEST_SENTENCE]
    if not (claim := next(filter(None, map(_claim_of, filter(_HINT.search, sentences))), None)):
        return None
    failures = filter(_ADMITS_FAILURE.search, map(_plain, sentences))
    is_news = _NOW.search(claim.sentence)
    if all(is_news and _WAS_SO.search(each) and not _IS_STILL_SO.search(each) for each in failures):
        return claim
    return None


def _claim_of(sentence: str) -> Claim | None:
    words = _plain(_CODE.sub(_as_subject, sentence))
    if _NOT_IN_SENTENCE.search(words) or any(a != b for a, b in _FRACTION.findall(words)):
        return None
    for clause in map(str.strip, _CLAUSE_BREAK.split(words)):
        if _NOT_IN_CLAUSE.search(clause):
            continue
        shown = sentence.replace("`", "").strip("-#| ")
        if found := _CLAIM.search(clause):
            return Claim(shown, _kind_in(found[0]))
        if _ALL_PASSED.fullmatch(clause) and (kind := _kind_in(words)):
            return Claim(shown, kind)
    return None


def _plain(sentence: str) -> str:
    words = _ORNAMENT.sub("", _QUOTED.sub("", sentence.replace("`", "")))
    return " ".join(_HARMLESS.sub("", _ARROW.sub(": ", words)).split()).strip(": ")


def _as_subject(code: re.Match[str]) -> str:
    """A command such as `go test ./...` stands for what it checks."""
    return next((_SUBJECTS[kind] for _, kind in checks_in(parse(code[1]))), code[1])


def _kind_in(text: str) -> CheckKind | None:
    return next((kind for kind, named in _KINDS.items() if named.search(text)), None)

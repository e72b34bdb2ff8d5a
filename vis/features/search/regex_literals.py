"""Finds the literal texts that a regex requires, so that a search can skip lines without them."""

import re
from collections.abc import Callable, Iterator

_TOKEN = re.compile(
    r"""(?P<atom>
          (?P<literal> \\[!-/:-@\[-`{-~ ] | [^\\\[(){|*+?.^$] )
        | [.^$] | \\[dDwWsSbBAZnrt] | \\[pP]\{\w+\} | \[\^?+\]?+ (?: \\. | [^\\\[\]] )*+ \]
        | (?P<close> \) )
      ) (?P<repeat> (?: [*+?] | \{[0-9]+,?[0-9]*\} ) [?+]? )?
    | (?P<lookaround> \(\?<?[=!] )
    | (?P<group> \( (?: \?: | \?P<\w+> | (?![?*]) ) )
    | (?P<bar> \| )
    | (?P<unknown> . )""",
    re.VERBOSE | re.DOTALL,
)
_AT_LEAST_ONCE = re.compile(r"\+|\{0*[1-9]")

ClueOf = Callable[[str], bytes]


def required_clues(expression: str, clue_of: ClueOf) -> list[bytes]:
    """Return clues of which each match of a valid regex contains at least one. The list may be empty.

    Only common syntax is understood. Flags, fuzzy matching and the like could change what a literal
    means, so they give no clues.
    """
    tokens = list(_TOKEN.finditer(expression))
    if any(token["unknown"] for token in tokens):
        return []
    return _group(iter(tokens), clue_of)[0]


def _group(tokens: Iterator[re.Match[str]], clue_of: ClueOf) -> tuple[list[bytes], str | None]:
    """Read up to the end of a group. Return its clues, and the repeat that follows it."""
    branches: list[list[list[bytes]]] = [[]]
    run, repeat = "", None
    for token in tokens:
        if token["literal"] and _is_required(token["repeat"]):
            run += token["literal"][-1]
            if not token["repeat"]:
                continue
        branches[-1].append([clue_of(run)])
        run = ""
        if token["close"]:
            repeat = token["repeat"]
            break
        if token["bar"]:
            branches.append([])
        elif token["group"] or token["lookaround"]:
            clues, group_repeat = _group(tokens, clue_of)
            if clues and token["group"] and _is_required(group_repeat):
                branches[-1].append(clues)
    branches[-1].append([clue_of(run)])
    chosen = [clue for choices in branches for clue in max(choices, key=lambda each: min(map(len, each)))]
    return list(dict.fromkeys(chosen)) if all(chosen) else [], repeat


def _is_required(repeat: str | None) -> bool:
    return repeat is None or bool(_AT_LEAST_ONCE.match(repeat))

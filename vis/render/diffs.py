"""Line differences between two texts, as they are shown."""

from transcript.line_edits import line_edits


def diff_lines(before: str, after: str) -> list[str]:
    """Every line of both, each led by a space, `-` or `+`."""
    old, new = (text.removesuffix("\n").split("\n") if text else [] for text in (before, after))
    lines: list[str] = []
    for kind, old_start, old_stop, new_start, new_stop in line_edits(old, new):
        lines += (f"{' ' if kind == 'equal' else '-'}{line}" for line in old[old_start:old_stop])
        if kind == "changed":
            lines += (f"+{line}" for line in new[new_start:new_stop])
    return lines


def diff_counts(lines: list[str]) -> tuple[int, int]:
    """Lines added and removed."""
    return sum(line[0] == "+" for line in lines), sum(line[0] == "-" for line in lines)

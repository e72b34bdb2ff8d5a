import pytest
from rich.console import Console

from vis.render.sanitise import coloured, one_line, plain


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("a\x1b[2Jb\x1b]52;c;aGk=\x07c", "abc"),
        ("\x1b]0;never ends", "␛]0;never ends"),
        ("bell\x07 \x9b \u202e", "bell␇ \ufffd \ufffd"),
        ("one\r\ntwo\rthree\u2028four", "one\ntwo\nthree\nfour"),
        ("[/dim] 订单 🙂", "[/dim] 订单 🙂"),
    ],
)
def test_sequences_are_dropped_and_controls_shown(text, shown):
    assert (plain(text), coloured(text).plain, one_line(text)) == (shown, shown, shown.replace("\n", " "))


def test_colour_becomes_style_but_text_can_neither_hide_nor_link():
    text = coloured("\x1b[31;8mred\x1b[0m \x1b]8;;http://example.invalid\x1b\\link")
    styles = [text.get_style_at_offset(Console(), offset) for offset in (0, 5)]
    assert (text.plain, styles[0].color.number, styles[0].conceal, styles[1].link) == (
        "red link",
        1,
        False,
        None,
    )

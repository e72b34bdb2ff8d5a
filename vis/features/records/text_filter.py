"""A filter for the rows that contain some text."""

from typing import NamedTuple


class TextFilter(NamedTuple):
    """A text to look for. As in search, case matters only if it has a capital. No text keeps everything."""

    text: str = ""

    @property
    def name(self) -> str:
        return self.text and f'"{self.text}"'

    def keeps(self, content: str) -> bool:
        return self.text in (content.lower() if self.text.islower() else content)

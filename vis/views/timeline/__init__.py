"""Where the tokens and the time went."""

from vis.views.timeline.view import Timeline

__all__ = ["Timeline"]

"""Remarks on a total of tokens: what it includes, and what is missing from it."""

from transcript.history.unmetered import Unmetered
from transcript.usage import Usage
from vis.render import figures


def prediction_words(usage: Usage) -> str:
    if not usage.prediction or usage.total <= 0:
        return ""
    share = figures.share(usage.prediction / usage.total)
    return f"{figures.tokens(usage.prediction)} ({share}) went on predicting the next prompt"


def unmetered_words(unmetered: Unmetered) -> str:
    """Such as `up to 6 answered requests with no usage on record`."""
    if not unmetered.requests:
        return ""
    bound = "up to " if unmetered.unsure else ""
    return f"{bound}{figures.count(unmetered.requests, 'answered request')} with no usage on record"


def total_remarks(usage: Usage, unmetered: Unmetered) -> list[str]:
    missing = unmetered_words(unmetered)
    return [words for words in (prediction_words(usage), missing and f"not counted: {missing}") if words]

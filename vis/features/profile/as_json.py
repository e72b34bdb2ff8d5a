"""A profile as JSON."""

from collections.abc import Iterator
from operator import attrgetter

from transcript.values import Json
from vis.features.profile.charges import total_charges
from vis.features.profile.model import Profile
from vis.features.profile.savings import savings
from vis.session.spending.money import money_json


def profile_json(profile: Profile) -> Json:
    charges = total_charges(item.charges for item in profile.items if profile.prices.models)
    return {
        "input_tokens": profile.input_tokens,
        "money": money_json(profile.money(charges)),
        "items": list(_items_json(profile)),
        "approximate": profile.approximate,
        "never_called": profile.never_called,
        "savings": [saving.to_json(profile) for saving in savings(profile)],
    }


def _items_json(profile: Profile) -> Iterator[Json]:
    """Each count takes over the rounding error of the one before, so that the columns add up."""
    new_error = cached_error = write_error = 0.0
    has_prices = bool(profile.prices.models)
    for item in sorted(profile.items, key=attrgetter("cost"), reverse=True):
        models, carried = {}, 0
        for model, (exact_new, exact_cached, exact_written) in item.charges.items():
            new_error += exact_new - (new := int(exact_new + new_error + 0.5))
            cached_error += exact_cached - (cached := int(exact_cached + cached_error + 0.5))
            write_error += exact_written - (written := int(exact_written + write_error + 0.5))
            models[model] = {"new": new, "cached": cached, "cache_write": written}
            carried += new + cached + written
        found: Json = {
            "kind": item.kind,
            "agent_id": item.agent_id or None,
            "line": int(item.line) or None,
            "name": item.name,
            "subject": item.subject,
            "tokens": round(item.tokens),
            "requests": item.requests,
            "carried": carried,
            "measured": item.measured,
            "models": models,
        }
        if item.call_id:
            found["call_id"] = item.call_id
        if has_prices:
            found["money"] = profile.amount(item.charges)
        yield found

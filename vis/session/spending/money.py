"""What tokens cost in money, by the prices in the user's `config.toml`."""

from collections.abc import Mapping
from typing import NamedTuple

from transcript.usage import Usage
from transcript.values import Json
from vis.disk.config import Config, read_config

_PRICED_TOKENS = 1_000_000
_HIGHEST_PRICE = 1e12
_LONGEST_CURRENCY = 4


class ModelPrice(NamedTuple):
    """The prices of a million tokens."""

    input: float
    cached: float
    cache_write: float
    output: float

    def of(self, new: float, cached: float, written: float, output: float = 0) -> float:
        whole = new * self.input + cached * self.cached + written * self.cache_write + output * self.output
        return whole / _PRICED_TOKENS


class Money(NamedTuple):
    amount: float | None
    """For the models that have a price. None if there were only others."""
    currency: str
    unpriced: list[str]
    """The models that spent tokens and have no price."""
    is_estimate: bool

    @property
    def figure(self) -> str:
        """Such as `$1.20`. It is `$1.20+?` if some models have no price, and `?` if none has one."""
        if (amount := self.amount) is None:
            return "?"
        number = f"{amount:,.{3 if 0 < amount < 0.1 else 2}f}"
        mark = "~" if self.is_estimate else ""
        if 0 < amount < 0.0005:
            number, mark = "0.001", "<"
        text = f"{number} {self.currency}" if self.currency.isalpha() else f"{self.currency}{number}"
        return f"{mark}{text}{'+?' if self.unpriced else ''}"

    @property
    def remark(self) -> str:
        return f"no price for {', '.join(self.unpriced)} in config.toml" if self.unpriced else ""


def money_json(money: Money | None) -> Json | None:
    if money is None:
        return None
    amount = money.amount and round(money.amount, 8)
    return {"amount": amount, "currency": money.currency, "unpriced_models": money.unpriced}


class Prices(NamedTuple):
    models: Mapping[str, ModelPrice] = {}
    currency: str = "$"

    def money(self, by_model: Mapping[str, Usage]) -> Money | None:
        """What these tokens cost. None if the user has set no prices."""
        if not self.models:
            return None
        amounts, unpriced, is_estimate = [], [], False
        for model, usage in by_model.items():
            if price := self.models.get(model):
                amounts.append(
                    price.of(usage.input_other, usage.cache_read, usage.cache_creation, usage.output)
                )
                is_estimate |= usage.is_estimate
            elif any(usage):
                unpriced.append(model)
        amount = sum(amounts) if amounts or not unpriced else None
        return Money(amount, self.currency, sorted(unpriced), is_estimate)


def read_prices(config: Config | None = None) -> Prices:
    """Raises SessionError for a mistake in the file."""
    config = config or read_config()
    currency = config.settings.get("currency", "$")
    if not (isinstance(currency, str) and currency.isprintable() and len(currency) <= _LONGEST_CURRENCY):
        raise config.mistake('currency must be a symbol or a code, such as "¥" or "EUR"', "currency")
    return Prices({model: _model_price(config, model) for model in config.table("prices")}, currency)


def session_prices(session: object) -> Prices:
    """For `session.derived`, so that an open session reads the file once."""
    return read_prices()


def _model_price(config: Config, model: str) -> ModelPrice:
    table = config.table("prices")[model]
    if not isinstance(table, dict):
        raise config.mistake('prices belong to a model: write [prices."MODEL"] above them', "prices", model)
    for name, price in table.items():
        setting = "prices", model, name
        if isinstance(price, dict):
            raise config.mistake(f'a name with a dot needs quotes: [prices."{model}.{name}"]', *setting)
        if name not in ModelPrice._fields:
            raise config.unknown("price", ModelPrice._fields, *setting)
        if type(price) not in (int, float) or not 0 <= price <= _HIGHEST_PRICE:
            raise config.mistake(f"{name} must be the price of a million tokens, such as 0.6", *setting)
    if missing := [name for name in ("input", "cached", "output") if name not in table]:
        raise config.mistake(f"{model} has no price for {' or '.join(missing)}", "prices", model)
    return ModelPrice(**{"cache_write": table["input"], **table})

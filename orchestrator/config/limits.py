"""`Limits` sets the budgets of one run."""

import re
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, Field

_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400}
_PART = r"(\d+(?:\.\d+)?)\s*([smhd])(?:(?:ec|econd|in|inute|r|our|ay)s?)?\s*"


def seconds(value: object) -> object:
    """Read `90`, `20m` or `1h30m` as seconds."""
    if not isinstance(value, str):
        return value
    text = value.strip().lower()
    if re.fullmatch(r"\d+(\.\d+)?", text):
        return float(text)
    if not re.fullmatch(f"(?:{_PART})+", text):
        raise ValueError(f"{value!r} is not a duration; write it as 90s, 20m, 1h30m or 7d")
    return sum(float(number) * _UNITS[unit] for number, unit in re.findall(_PART, text))


Duration = Annotated[float, BeforeValidator(seconds)]


class Limits(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    """Set by the operator. A repository may lower them, and a flag overrides both."""

    max_hops: int = Field(3, gt=0, description="Attempts in a row at one contract.")
    max_steps: int = Field(100, gt=0, description="Model calls in one hop.")
    max_tool_calls: int | None = Field(None, gt=0, description="Tool calls in one hop.")
    max_hop_cost: float | None = Field(None, gt=0, description="Dollars for one hop.")
    deadline: Duration = Field(1800, gt=0, description="Agent time for one contract.")
    max_contract_cost: float | None = Field(None, gt=0, description="Dollars for one contract.")
    max_cost: float = Field(5, gt=0, description="Dollars for one run.")
    max_tokens: int | None = Field(
        None,
        gt=0,
        description="Tokens for one run. Five million once a reply's price is unknown.",
    )
    max_contracts: int = Field(8, gt=0, description="Contracts in one plan.")
    check_timeout: Duration = Field(1800, gt=0, description="Time for one run of the check.")
    hunk_budget: Duration = Field(
        60, ge=0, description="Time for mutants and varied inputs. 0 also turns off coverage."
    )

    def lowered(self, wishes: "Limits") -> "Limits":
        """These limits, with each that `wishes` sets taken where it is lower."""
        lower = {
            name: wish
            for name, wish in wishes.model_dump(exclude_unset=True, exclude_none=True).items()
            if getattr(self, name) is None or wish < getattr(self, name)
        }
        return self.model_copy(update=lower)

"""One formula for each op."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

from opdiff.catalog.costs.call import Call, Cost, Missing, NotRecordedError
from opdiff.catalog.tensors import Inputs

Count = Callable[[Call], Cost]
_LEAST, _MOST = 1e-30, 10**30
"""No call's counts lie beyond these, and far beyond them the statistics would overflow."""


@dataclass(frozen=True)
class Formula:
    count: Count
    delegates: bool = False
    """The op usually calls others to do its work. It counts only where no matmul below it does."""
    per_step: bool = False
    """It reads the step's `traffic`."""

    def cost(self, call: Call) -> Cost | None:
        """None when the recorded inputs do not tell."""
        found = self.cost_or_missing(call)
        return found if isinstance(found, Cost) else None

    def cost_or_missing(self, call: Call) -> Cost | Missing:
        try:
            cost = self.count(call)
        except NotRecordedError as error:
            return error.missing
        except (LookupError, ValueError, ArithmeticError):
            return Missing.FITTING_INPUTS
        sound = (not cost.flops or _LEAST < cost.flops < _MOST) and _LEAST < cost.bytes < _MOST
        return cost if sound else Missing.FITTING_INPUTS


_BY_NAME: dict[str, Formula] = {}
_BY_PATTERN: list[tuple[re.Pattern[str], Formula]] = []


def formula(
    names: str | re.Pattern[str], delegates: bool = False, per_step: bool = False
) -> Callable[[Count], Count]:
    """`names` are separated by spaces. Those without a namespace are in `aten::`."""

    def register(count: Count) -> Count:
        made = Formula(count, delegates, per_step)
        if isinstance(names, re.Pattern):
            _BY_PATTERN.append((names, made))
            return count
        for name in names.split():
            if _BY_NAME.setdefault(name if "::" in name else f"aten::{name}", made) is not made:
                raise ValueError(f"{name} has two formulas.")
        return count

    return register


def with_in_place(names: str) -> str:
    return " ".join(f"{name} {name}_" for name in names.split())


@lru_cache(1 << 14)
def built_in(name: str) -> Formula | None:
    matching = (made for pattern, made in _BY_PATTERN if pattern.match(name))
    return _BY_NAME.get(name) or next(matching, None)


def matrix_flops(name: str, inputs: Inputs) -> float:
    """Of a matmul, convolution or attention; 0 for other ops, and where the inputs do not tell."""
    found = built_in(name) if inputs.shapes else None
    cost = found and found.cost(Call(inputs))
    return float(cost.flops) if cost and cost.precision else 0.0

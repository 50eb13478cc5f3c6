"""A user's formula: arithmetic on a call's arguments, which is read and never run as Python."""

import ast
import operator
import warnings
from collections.abc import Callable

from opdiff.catalog.costs.call import Call
from opdiff.core.errors import InputError
from opdiff.core.messages import Message

Expression = Callable[[Call], float]
_LONGEST = 1000
_OPERATORS: dict[type, Callable[[float, float], float]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
}


def _value(call: Call, index: int) -> float:
    flag = call.flag(index)
    return float(call.text(index) if flag is None else flag)


_OF_ARGUMENT: dict[str, Callable[[Call, int], float]] = {
    "numel": lambda call, index: call.tensor(index).numel,
    "nbytes": lambda call, index: call.tensor(index).nbytes,
    "value": _value,
}
OF_STEP = ("context", "pairs")


def parse(text: str) -> Expression:
    try:
        if len(text) > _LONGEST:
            raise ValueError
        with warnings.catch_warnings(action="ignore"):  # of a word that runs into a number
            return _built(ast.parse(" ".join(text.split()), mode="eval").body)
    except (
        SyntaxError,
        ValueError,
        TypeError,
        RecursionError,
        OverflowError,
        MemoryError,
    ) as error:
        raise InputError(Message("catalog.bad_expression", text=text[:200])) from error


def _built(node: ast.expr) -> Expression:
    match node:
        case ast.Constant(int() | float() as number):
            constant = float(number)
            return lambda _: constant
        case ast.Name(name) if name in OF_STEP:
            return lambda call: float(getattr(call.step(), name))
        case ast.BinOp(left, sign, right) if type(sign) in _OPERATORS:
            apply, first, second = _OPERATORS[type(sign)], _built(left), _built(right)
            return lambda call: apply(first(call), second(call))
        case ast.Call(ast.Name("min" | "max" as name), [_, _, *_] as arguments, []):
            choose, parts = min if name == "min" else max, list(map(_built, arguments))
            return lambda call: choose(part(call) for part in parts)
        case ast.Call(ast.Name("size"), [ast.Constant(int() as index), place], []):
            if type(axis := ast.literal_eval(place)) is int:
                return lambda call: float(call.tensor(index).shape[axis])
        case ast.Call(ast.Name(name), [ast.Constant(int() as index)], []) if name in _OF_ARGUMENT:
            return lambda call: float(_OF_ARGUMENT[name](call, index))
    raise ValueError

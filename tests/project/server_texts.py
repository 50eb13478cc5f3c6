"""The backend's string literals as catalogue keys: one sentence each, with `{0}` for a value."""

import ast
import itertools
import re
from collections.abc import Iterator
from pathlib import Path

BACKEND = Path(__file__).parents[2] / "backend" / "opdiff"
_VALUE = "\0"
# The same rule as in frontend/src/i18n/server/translator.ts.
_SENTENCE_END = re.compile(r"(?<=[.?])(?<!e\.g\.) +")


def _strings(node: ast.AST) -> Iterator[str]:
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
        return  # A docstring.
    children = list(ast.iter_child_nodes(node))
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        yield node.value
    elif isinstance(node, ast.JoinedStr):
        yield "".join(str(v.value) if isinstance(v, ast.Constant) else _VALUE for v in node.values)
        children = [v.value for v in node.values if isinstance(v, ast.FormattedValue)]
    for child in children:
        yield from _strings(child)


def _numbered(sentence: str) -> str:
    numbers = itertools.count()
    return re.sub(_VALUE, lambda _: f"{{{next(numbers)}}}", sentence)


def templates(node: ast.AST) -> Iterator[str]:
    for string in _strings(node):
        for sentence in _SENTENCE_END.split(string.strip()):
            yield _numbered(sentence)

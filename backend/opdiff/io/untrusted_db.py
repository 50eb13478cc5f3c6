"""Read columns from an uploaded SQLite file without running anything that it defines."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from opdiff.core.columns import NONE, Floats, Ints
from opdiff.core.errors import InputError
from opdiff.core.messages import Message

_BATCH_ROWS = 50_000


class UntrustedDatabase:
    """Only plain tables and their stored columns are read: no view, virtual table or formula."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        plain = "SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage > 0"
        self.tables = {str(name).upper() for (name,) in connection.execute(plain)}

    def columns(self, table: str) -> set[str]:
        if table.upper() not in self.tables:
            return set()
        described = self._connection.execute(f'PRAGMA table_xinfo("{table}")')
        return {str(row[1]).lower() for row in described if not row[6]}

    def rows(self, table: str, *names: str) -> list[tuple[Any, ...]]:
        """Values as stored. An absent table has no rows, and an absent column is `None`."""
        return self._select(table, names, '"{}"', "NULL").fetchall()

    def names(self, table: str, column: str = "name") -> dict[int, str]:
        """A table of texts by their `id`."""
        (keys,) = self.integers(table, "id")
        texts = ("" if text is None else str(text) for (text,) in self.rows(table, column))
        return dict(zip(keys.tolist(), texts, strict=False))

    def integers(self, table: str, *names: str, absent: int = NONE) -> list[Ints]:
        """One array per column, also where the numbers are stored as text."""
        cursor = self._select(
            table, names, f'COALESCE(CAST("{{}}" AS INTEGER), {absent})', str(absent)
        )
        batches = [np.empty((0, len(names)), np.int64)]
        while batch := cursor.fetchmany(_BATCH_ROWS):
            batches.append(np.array(batch, np.int64))
        return list(np.concatenate(batches).T.copy())

    def reals(self, table: str, name: str) -> Floats:
        """NaN for an absent value."""
        cursor = self._select(table, (name,), 'CAST("{}" AS REAL)', "NULL")
        return np.fromiter((np.nan if value is None else value for (value,) in cursor), np.float64)

    def _select(self, table: str, names: tuple[str, ...], form: str, absent: str) -> sqlite3.Cursor:
        # Table and column names come from our code, never from the file.
        present = self.columns(table)
        terms = [form.format(name) if name.lower() in present else absent for name in names]
        source = f'FROM "{table}" NOT INDEXED' if present else "WHERE 0"
        return self._connection.execute(f"SELECT {', '.join(terms)} {source}")


def _refuse_views(_action: int, *names: str | None) -> int:
    """The schema can pass a view off as a table; SQLite names the view that it would run last."""
    return sqlite3.SQLITE_OK if names[-1] is None else sqlite3.SQLITE_DENY


@contextmanager
def open_untrusted(path: Path) -> Iterator[UntrustedDatabase]:
    address = f"{path.resolve().as_uri()}?mode=ro&immutable=1"
    try:
        with closing(sqlite3.connect(address, uri=True)) as connection:
            connection.text_factory = lambda data: data.decode(errors="replace")
            for pragma in ("trusted_schema = OFF", "query_only = ON", "cell_size_check = ON"):
                connection.execute(f"PRAGMA {pragma}")
            connection.set_authorizer(_refuse_views)
            yield UntrustedDatabase(connection)
    except (sqlite3.Error, UnicodeDecodeError) as error:
        raise InputError(Message("files.bad_database", cause=str(error))) from error

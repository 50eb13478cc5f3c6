"""What users write about a stored thing: as column values, and as text to search."""

from collections.abc import Iterable
from typing import Any

import sqlalchemy as sa
from pydantic import BaseModel

from opdiff.store.database import storable


def label_values(labels: BaseModel) -> dict[str, Any]:
    """Those that were given. Empty text clears a label, except the name, which always stays."""
    given = labels.model_dump(exclude_unset=True)
    values = {key: None if value == "" else value for key, value in given.items()}
    if "tags" in values:
        values["tags"] = list(dict.fromkeys(filter(None, values["tags"] or ())))
    if "notes" in values:
        values["notes"] = values["notes"] or ""
    return {key: value for key, value in values.items() if value or key != "name"}


def search_text(texts: Iterable[str | None]) -> str:
    """Folded here, since SQLite and PostgreSQL fold letter case differently."""
    return storable("\n".join(filter(None, texts)).casefold())


def has_words(table: sa.Table, search: str) -> list[sa.ColumnElement[bool]]:
    """Conditions under which a row's `search_text` holds every word."""
    words = search_text([search]).split()
    return [table.c.search_text.contains(word, autoescape=True) for word in words]

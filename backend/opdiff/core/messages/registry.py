"""Every message's severity, text and remedy. The code `area.name` is `[name]` in `area.toml`."""

import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal

Language = Literal["en", "zh"]
Severity = Literal["error", "warning", "note", "text"]
"""`text` is what reports no fault: a label, a result, or a part of another message."""

_TEXTS = Path(__file__).with_name("texts")
_SENTENCE_GAP: dict[Language, str] = {"en": " ", "zh": ""}


@dataclass(frozen=True)
class Entry:
    """Texts and remedies are ICU messages."""

    en: str
    zh: str
    severity: Severity = "text"
    remedy_en: str | None = None
    remedy_zh: str | None = None

    def template(self, language: Language) -> str:
        parts = (self.en, self.remedy_en) if language == "en" else (self.zh, self.remedy_zh)
        return _SENTENCE_GAP[language].join(filter(None, parts))


def entry(code: str) -> Entry:
    area, _, name = code.partition(".")
    return _area(area)[name]


def preload(*areas: str) -> list[Entry]:
    return [found for area in areas for found in _area(area).values()]


def entries() -> Iterator[tuple[str, Entry]]:
    for path in sorted(_TEXTS.glob("*.toml")):
        for name, found in _area(path.stem).items():
            yield f"{path.stem}.{name}", found


@cache
def _area(area: str) -> dict[str, Entry]:
    """Read on first use, so that a command pays only for the areas that it speaks of."""
    with (_TEXTS / f"{area}.toml").open("rb") as file:
        return {name: Entry(**fields) for name, fields in tomllib.load(file).items()}

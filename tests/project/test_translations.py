"""The dashboard's catalogue of the server's texts keeps up with the backend's source."""

import ast
import json
import re
from collections.abc import Iterator
from functools import cache

from project.server_texts import BACKEND, templates

CATALOGUE = BACKEND.parents[1] / "frontend" / "src" / "i18n" / "server" / "zh"
FILES: dict[str, dict[str, str | None]] = {
    path.stem: json.loads(path.read_text(encoding="utf-8")) for path in CATALOGUE.glob("*.json")
}
ENTRIES = {english: chinese for file in FILES.values() for english, chinese in file.items()}
ENGINES = ("profile", "compare", "memory", "optest", "jobs", "errors.py", "limits.py")
# Most sentences here document the API, so only those that are raised count.
SERVICES = ("api", "store")
# Start-up and the workers' own requests: their errors go to a terminal.
UNSEEN = {
    "api/worker_protocol.py",
    "jobs/broker.py",
    "jobs/worker.py",
    "store/database.py",
    "store/files.py",
    "store/store.py",
}
LABELLED = ("compare/metrics.py", "compare/tables.py", "compare/porting.py")
FIGURES = ("report/figures.py", "report/memory_figures.py")
SENTENCE = re.compile(r"([A-Z`{]|[a-z]+[_.]\w).* .*\.")
LABEL = re.compile(r"[A-Z][a-z]+([ ,-]+[\w()]+)*")
VALUE = re.compile(r"\{(\d+)(?::(?:number|word|known|text))?\}")


@cache
def modules() -> dict[str, ast.Module]:
    return {
        path.relative_to(BACKEND).as_posix(): ast.parse(path.read_text(encoding="utf-8"))
        for path in BACKEND.rglob("*.py")
    }


@cache
def written() -> set[str]:
    return {text for module in modules().values() for text in templates(module)}


def shown(name: str, module: ast.Module) -> Iterator[str]:
    if name.startswith(ENGINES):
        yield from filter(SENTENCE.fullmatch, templates(module))
    if name.startswith(SERVICES):
        for node in ast.walk(module):
            if isinstance(node, ast.Raise):
                yield from filter(SENTENCE.fullmatch, templates(node))
    if name in LABELLED + FIGURES:
        yield from filter(LABEL.fullmatch, templates(module))


def test_every_text_that_the_dashboard_can_show_has_an_entry() -> None:
    missing = {
        text: name
        for name, module in modules().items()
        if name not in UNSEEN
        for text in shown(name, module)
        if text not in ENTRIES and re.search("[a-z]{2}", text)
    }
    assert not missing, f"Add these to {CATALOGUE}, as docs/languages.md says: {missing}"


def test_every_entry_is_still_in_the_source() -> None:
    copied = {english for name, file in FILES.items() if name != "composed" for english in file}
    stale = sorted(copied - written())
    assert not stale, f"The backend no longer writes these: {stale}"


def test_composed_entries_use_only_words_of_the_source() -> None:
    """Code puts these together from pieces, so no one literal can be compared with them."""
    words = set(re.findall("[a-z]+", " ".join(written()).lower()))
    words |= {f"{word}s" for word in words}
    stale = [key for key in FILES["composed"] if set(re.findall("[a-z]+", key.lower())) - words]
    assert not stale


def test_a_translation_keeps_every_value() -> None:
    unlike = [
        english
        for english, chinese in ENTRIES.items()
        if chinese is not None and sorted(VALUE.findall(english)) != sorted(VALUE.findall(chinese))
    ]
    assert not unlike


def test_no_text_has_two_entries() -> None:
    assert len(ENTRIES) == sum(map(len, FILES.values()))

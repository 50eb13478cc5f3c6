"""The line that says how two set-ups differ, in the terminal and in reports."""

from collections.abc import Iterable, Mapping

_MODES = {"graph": "graph launches", "compiled_graph": "compiled with graph launches"}


def setup_line(changes: Iterable[Mapping[str, str]]) -> str | None:
    """`changes` are a diff's `setup_changes` in their JSON form."""
    parts = []
    for change in changes:
        words = _MODES if change["aspect"] == "mode" else {}
        base, candidate = (words.get(change[side], change[side]) for side in ("base", "candidate"))
        parts.append(f"{change['aspect']} from {base} to {candidate}")
    return f"Set-ups differ: {'; '.join(parts)}." if parts else None

"""The file formats of a report."""

from pathlib import Path
from typing import Literal

from opdiff.core.errors import InputError

ReportFormat = Literal["html", "md", "csv", "xlsx", "json"]
MEDIA_TYPES: dict[ReportFormat, str] = {
    "html": "text/html",
    "md": "text/markdown",
    "csv": "text/csv",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "json": "application/json",
}
WITH_TABLES = ("html", "csv", "xlsx")
WITH_ADVICE = ("html", "md", "xlsx")


def format_of(path: Path) -> ReportFormat:
    suffix = path.suffix.lower().removeprefix(".")
    if suffix not in MEDIA_TYPES:
        raise InputError(
            f"{path.name} has no known report format. End it in .{', .'.join(MEDIA_TYPES)}."
        )
    return suffix

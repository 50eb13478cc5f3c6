"""The report as one long CSV table: a line per row and metric, ready for a pivot table."""

import csv
import io

from opdiff.report.render import Report
from opdiff.report.sheets import Value, cause_sheet, detail_sheets, facts, step_sheet

_HEADER = ("table", "name", "details", "status", "metric", "base", "candidate", "delta", "margin")
_FORMULA_STARTS = ("=", "+", "-", "@", "＝", "＋", "－", "＠")


def write(report: Report) -> bytes:
    rows: list[tuple[Value, ...]] = [_HEADER]
    rows += [("summary", name, value, *[None] * 6) for name, value in facts(report)]
    for sheet in (step_sheet(report), cause_sheet(report), *detail_sheets(report)):
        path: list[str] = []
        for line in sheet.lines:
            name, *others = line.labels
            path[line.depth :] = [name]
            details = " > ".join(path[:-1]) or " | ".join(filter(None, others))
            rows += [
                (sheet.key, name, details, line.status, metric.key, *vars(cell).values())
                for metric, cell in zip(sheet.metrics, line.cells, strict=True)
                if cell.base is not None or cell.candidate is not None or cell.delta is not None
            ]
    text = io.StringIO()
    csv.writer(text).writerows(map(_inert, row) for row in rows)
    return text.getvalue().encode("utf-8-sig")  # without the mark, Excel guesses another encoding


def _inert(value: Value) -> Value:
    """A leading apostrophe keeps a spreadsheet from running the text as a formula."""
    if not isinstance(value, str):
        return value if value is None else round(value, 6)
    risky = value.lstrip().startswith(_FORMULA_STARTS) or value.startswith(("\t", "\r"))
    return f"'{value}" if risky else value

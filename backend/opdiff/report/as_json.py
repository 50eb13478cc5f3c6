"""The report as the JSON of the Diff contract."""

import msgspec

from opdiff.report.render import Report


def write(report: Report) -> bytes:
    # A stored comparison also carries its runs, which are pydantic models.
    encoded = msgspec.json.encode(report.diff, enc_hook=lambda model: model.model_dump(mode="json"))
    return msgspec.json.format(encoded) + b"\n"

"""`Run` and `Diff`, which behave the same for files on this machine and runs on a server."""

import warnings
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from opdiff.core.errors import InputError
from opdiff.report.formats import WITH_ADVICE, format_of
from opdiff.service.options import Steps, steps_text

if TYPE_CHECKING:
    from pandas import DataFrame
    from plotly.graph_objects import Figure

    from opdiff.service.browsing import Browser

Json = dict[str, Any]
_DIFF_FRAMES = ("causes", "kinds", "phases", "changes", "hardware")


class RunSource(Protocol):
    """Each method gives what the REST route of the same name does."""

    name: str

    def summary(self) -> Json: ...
    def table(self, name: str, steps: str) -> Json: ...
    def browser(self, steps: str) -> "Browser": ...
    def ranks(self, steps: str) -> Json: ...
    def predict(self, factors: Json, steps: str) -> Json: ...
    def advice(self, steps: str) -> Json: ...
    def chart(self, name: str) -> Json: ...
    def roofline(self, steps: str, peaks: str | None, chart: bool) -> Json: ...


class DiffSource(Protocol):
    def explanation(self) -> Json: ...
    def table(self, name: str) -> Json: ...
    def browser(self) -> "Browser": ...
    def chart(self, name: str) -> Json: ...
    def roofline(self, peaks: tuple[str | None, str | None], chart: bool) -> Json: ...
    def predict(self, node_id: str, kind: str, factor: float | None) -> Json: ...
    def advice(self) -> Json: ...
    def save(self, path: Path) -> None: ...


class _Result(dict[str, Any]):
    """JSON whose keys can also be read as attributes."""

    def __getattr__(self, key: str) -> Any:
        if key not in self:
            raise AttributeError(f"{type(self).__name__} has no {key!r}.")
        return self[key]

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self]


class Summary(_Result):
    """What `opdiff summary --json` prints."""

    def __repr__(self) -> str:
        from opdiff.report.run_overview import lines

        return f"<Summary: {'; '.join(lines(self)[:2])}>"

    def _repr_html_(self) -> str:
        from opdiff.report.notebook import of_summary

        return of_summary(self)


class Roofline(_Result):
    """What `opdiff roofline --json` prints, for one run or two. Lists of rows are DataFrames."""

    def __init__(self, ask: Callable[[bool], Json]) -> None:
        super().__init__(ask(False))
        self._ask = ask

    def __getattr__(self, key: str) -> Any:
        from opdiff.service.roofline import attribute

        return attribute(key, super().__getattr__(key))

    def chart(self) -> "Figure":
        """The ops under their roofs, as a Plotly figure."""
        return _figure(self._ask(True))

    def __repr__(self) -> str:
        from opdiff.report.roofline_overview import headlines

        return f"<Roofline: {' '.join(headlines(self))}>"


class Prediction(_Result):
    """What `opdiff predict --json` prints."""

    def __repr__(self) -> str:
        return f"<Prediction: {self['text']}>"


class Advice(_Result):
    """What `opdiff advise --json` prints. `findings` and `resolved` are DataFrames."""

    def __getattr__(self, key: str) -> Any:
        found = super().__getattr__(key)
        if key not in ("findings", "resolved"):
            return found
        from opdiff.analysis.advice import findings
        from opdiff.service.frames import frame, row_columns

        return frame(found, partial(row_columns, findings.Advice, key))

    def __repr__(self) -> str:
        return f"<Advice: {', '.join(one['code'] for one in self['findings']) or 'none'}>"


class Run:
    """One rank of a profile, from `opdiff.load` or `Client.load`."""

    def __init__(self, source: RunSource) -> None:
        self._source, self.name = source, source.name

    def summary(self) -> Summary:
        """Totals of the whole file, as the dictionary that `opdiff summary --json` prints."""
        return Summary(self._source.summary())

    def table(self, name: str, steps: Steps = "auto") -> "DataFrame":
        """A table such as `"operators"`, in means per step. `steps="file"` gives totals."""
        from opdiff.service.frames import table_frame

        return table_frame(self._source.table(name, steps_text(steps)), single=True)

    def ranks(self, steps: Steps = "auto") -> "DataFrame":
        """Every rank's mean step. `attrs` has the rest of `opdiff summary --ranks --json`, such as
        `straggler`, `text`, `why`, `straggler_causes` and `collectives`."""
        from opdiff.analysis.ranks import RankOverview
        from opdiff.core.messages.as_json import is_message_key
        from opdiff.service.frames import frame, row_columns

        overview = self._source.ranks(steps_text(steps))
        for warning in overview["warnings"]:
            warnings.warn(warning, stacklevel=2)
        found = frame(overview["ranks"], partial(row_columns, RankOverview, "ranks"))
        elsewhere = ("ranks", "warnings", "items", "total", "offset", "limit")
        found.attrs = {
            key: value
            for key, value in overview.items()
            if key not in elsewhere and not is_message_key(key)
        }
        return found

    def chart(self, name: str) -> "Figure":
        """The Plotly figure `"steps"` or `"memory"`, or of all ranks `"ranks"`, `"lateness"`,
        `"rank_timeline"`, `"bandwidth"` or `"links"`."""
        return _figure(self._source.chart(name))

    def roofline(self, steps: Steps = "file", peaks: str | None = None) -> Roofline:
        """Each op's FLOPs, bytes and efficiency. `peaks` names the device to hold them against."""
        return Roofline(partial(self._source.roofline, steps_text(steps), peaks))

    def predict(
        self,
        scale: Mapping[str, float] | None = None,
        scale_host: Mapping[str, float] | None = None,
        steps: Steps = "auto",
    ) -> Prediction:
        """The step with the device or host time of some names scaled: `{"aten::mm": 0.5}`."""
        factors = {"scale": dict(scale or {}), "scale_host": dict(scale_host or {})}
        return Prediction(self._source.predict(factors, steps_text(steps)))

    def advise(self, steps: Steps = "auto") -> Advice:
        """What would make the run faster, the largest saving first."""
        return Advice(self._source.advice(steps_text(steps)))

    def __repr__(self) -> str:
        return f"<Run {self.name!r}>"

    def _repr_html_(self) -> str:
        return self.summary()._repr_html_()


class Diff(_Result):
    """What changed between two runs, from `opdiff.diff` or `Client.diff`.

    It is the dictionary that `opdiff diff --json` prints, and each key is an attribute too, such
    as `verdict`, `headline` and `delta_us`. The attributes `causes`, `kinds`, `phases` and
    `changes` are DataFrames.
    """

    def __init__(self, source: DiffSource) -> None:
        super().__init__(source.explanation())
        self._source = source

    def __getattr__(self, key: str) -> Any:
        found = super().__getattr__(key)
        if key not in _DIFF_FRAMES:
            return found
        from opdiff.compare import diff
        from opdiff.service.frames import frame, row_columns

        return frame(found, partial(row_columns, diff.Diff, key))

    def table(self, name: str) -> "DataFrame":
        """A table such as `"operators"`, with columns such as `device_us.delta`."""
        from opdiff.service.frames import table_frame

        return table_frame(self._source.table(name), single=False)

    def chart(self, name: str) -> "Figure":
        """The Plotly figure `"waterfall"`, `"breakdown"`, `"steps"`, `"work"` or `"memory"`."""
        return _figure(self._source.chart(name))

    def roofline(
        self, base_peaks: str | None = None, candidate_peaks: str | None = None
    ) -> Roofline:
        """Both rooflines, which of their rows are partners, and what the devices explain."""
        return Roofline(partial(self._source.roofline, (base_peaks, candidate_peaks)))

    def predict(self, cause: int, factor: float | None = None) -> Prediction:
        """The candidate's step if that row of `causes` were as fast as in the base, or scaled."""
        if cause not in range(count := len(self["causes"])):
            raise InputError(f"There is no cause {cause!r}. There are {count}, numbered from 0.")
        row = self["causes"][cause]
        return Prediction(self._source.predict(row["node_id"], row["kind"], factor))

    def advise(self) -> Advice:
        """The candidate's findings, with the `new` ones marked."""
        return Advice(self._source.advice())

    def save(self, path: str | Path) -> None:
        """Write a report: .html, .md, .csv, .xlsx or .json."""
        check_report_path(target := Path(path).expanduser())
        self._source.save(target)

    def __repr__(self) -> str:
        return f"<Diff: {self['headline']}>"

    def _repr_html_(self) -> str:
        from opdiff.report.notebook import of_diff

        return of_diff(self)


def browser_of(result: Run | Diff, steps: str = "auto") -> "Browser":
    """A comparison has chosen its steps already."""
    return result._source.browser(steps) if isinstance(result, Run) else result._source.browser()


def ranks_of(run: Run) -> Json:
    """What `Run.ranks` holds, as JSON."""
    return run._source.ranks("auto")


def recordings(side: object) -> list[Any]:
    """One side of a comparison as a list, with each `Run` replaced by its source."""
    several = [side]
    if isinstance(side, Iterable) and not isinstance(side, str | bytes | dict):
        several = list(side)
    if not several:
        raise InputError("A side of the comparison is an empty list. Give it at least one run.")
    return [one._source if isinstance(one, Run) else one for one in several]


def check_report_path(path: Path) -> None:
    """Before the work, so that none is lost."""
    format_of(path)
    if not path.parent.is_dir():
        raise InputError(f"There is no folder {path.parent} for the report. Make it first.")


def shows_advice(report: Path) -> bool:
    return format_of(report) in WITH_ADVICE


def _figure(chart: Json) -> "Figure":
    from plotly.graph_objects import Figure

    return Figure(chart["data"], chart["layout"])

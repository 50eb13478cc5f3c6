"""The report as one HTML file that needs no network, charts included."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from opdiff.report import figures
from opdiff.report.plotly_js import plotly_js_path
from opdiff.report.render import Report
from opdiff.report.sheets import detail_sheets, findings, show, step_sheet

_MOST_ROWS = 200
_MOST_METRICS = 4


def write(report: Report) -> bytes:
    diff = report.diff
    charts = {
        "Where the difference comes from": figures.waterfall(diff),
        "What a step is made of": figures.breakdown(diff),
        "Step by step": figures.step_times(diff),
        "Memory": figures.memory([side.digest for side in report.comparison.sides]),
    }
    templates = Environment(
        loader=PackageLoader("opdiff.report"), autoescape=True, undefined=StrictUndefined
    )
    page = templates.get_template("report.html").render(
        report=report,
        diff=diff,
        findings=findings(report),
        charts=[(title, figure) for title, figure in charts.items() if figure["data"]],
        step=step_sheet(report),
        sheets=list(detail_sheets(report, _MOST_ROWS)),
        most_metrics=_MOST_METRICS,
        show=show,
        plotly_js=plotly_js_path().read_text(encoding="utf-8").replace("</script", "<\\/script"),
    )
    return page.encode()

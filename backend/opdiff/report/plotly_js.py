"""plotly.js comes from the installed package, since clusters are often offline."""

from importlib.util import find_spec
from pathlib import Path


def plotly_js_path() -> Path:
    spec = find_spec("plotly")  # finds the folder without the cost of importing it
    if spec is None or spec.origin is None:
        raise ModuleNotFoundError("plotly")
    return Path(spec.origin).parent / "package_data" / "plotly.min.js"

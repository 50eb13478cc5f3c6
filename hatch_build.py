"""Hatch build hook: put the migrations and the built dashboard in the wheel."""

import shutil
import subprocess
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from hatchling.builders.wheel import WheelBuilderConfig

STATIC = "backend/opdiff/static"


class WheelHook(BuildHookInterface[WheelBuilderConfig]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        # An editable install reads both from the checkout, where copies would go stale.
        if version == "editable":
            return
        build_data["force_include"]["alembic"] = "opdiff/migrations"
        self._build_frontend()
        build_data["artifacts"].append(f"/{STATIC}")

    def _build_frontend(self) -> None:
        npm = shutil.which("npm")
        if npm is None or shutil.which("node") is None:
            if Path(self.root, STATIC, "index.html").exists():
                self.app.display_warning(f"Node.js not found: packaging {STATIC} as last built.")
            else:
                self.app.display_warning(
                    "Node.js not found: building opdiff with its API and CLI but no dashboard. "
                    "For the dashboard, install Node.js 20.19 or newer and reinstall."
                )
            return
        frontend = Path(self.root, "frontend")
        try:
            if not _dependencies_are_current(frontend):
                # NODE_ENV=production would otherwise leave out the build tools.
                subprocess.run([npm, "ci", "--include=dev"], cwd=frontend, check=True)
            subprocess.run([npm, "run", "build"], cwd=frontend, check=True)
        except subprocess.CalledProcessError as error:
            raise SystemExit(
                f"Building the dashboard failed (`npm {' '.join(error.cmd[1:])}`, output above). "
                "It needs Node.js 20.19 or newer and an npm registry. To install only the API "
                "and CLI, take npm off PATH."
            ) from None


def _dependencies_are_current(frontend: Path) -> bool:
    installed = frontend / "node_modules" / ".package-lock.json"
    locked = frontend / "package-lock.json"
    return installed.exists() and installed.stat().st_mtime >= locked.stat().st_mtime

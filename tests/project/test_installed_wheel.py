"""The wheel holds all that a server needs, away from the checkout."""

import os
import re
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import httpx

from support.availability import require
from support.server import Server

ROOT = Path(__file__).resolve().parents[2]


def python(*arguments, **env):
    command = [sys.executable, *map(str, arguments)]
    done = subprocess.run(
        command, env=os.environ | env, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def build_wheel(source):
    """From a copy and without Node.js, like the Dockerfile: other tests are using the dashboard."""
    for folder in ("alembic", "backend"):
        shutil.copytree(ROOT / folder, source / folder, ignore=lambda *_: ["__pycache__"])
    # Hatch leaves out what .gitignore names, and the dashboard must get in regardless.
    for name in ("pyproject.toml", "hatch_build.py", "README.md", ".gitignore"):
        shutil.copy(ROOT / name, source)
    python("-m", "hatchling", "build", "--target", "wheel", PATH="")
    (wheel,) = (source / "dist").glob("*.whl")
    return wheel


def test_an_installed_wheel_serves_the_dashboard_and_migrates(tmp_path, monkeypatch):
    require((ROOT / "backend/opdiff/static/index.html").exists(), "the dashboard is not built")
    source, target = tmp_path / "source", tmp_path / "installed"
    source.mkdir()
    monkeypatch.chdir(source)
    wheel = build_wheel(source)
    python("-m", "pip", "install", "--no-deps", "--no-index", "--target", target, wheel)
    monkeypatch.chdir(tmp_path)
    shutil.rmtree(source)
    monkeypatch.setenv("PYTHONPATH", str(target))
    assert Path(python("-c", "import opdiff; print(opdiff.__file__)")).is_relative_to(target)

    with (
        Server(tmp_path / "data") as server,
        httpx.Client(base_url=server.url, trust_env=False) as browser,
    ):
        scripts = []
        for path in ("/", "/docs"):
            page = browser.get(path).raise_for_status().text
            scripts.append(re.search(r'src="(/assets/[^"]+\.js)"', page)[1])
        assert scripts[0] != scripts[1]
        for script in (*scripts, "/vendor/plotly.min.js"):
            assert "javascript" in browser.get(script).raise_for_status().headers["content-type"]
        assert server.upload(target / "opdiff/demo/before.json.gz")["status"] == "ready"

    with closing(sqlite3.connect(tmp_path / "data/opdiff.db")) as database:
        (revision,) = database.execute("SELECT version_num FROM alembic_version").fetchone()
    assert max((ROOT / "alembic/versions").glob("*.py")).name.startswith(f"{revision}_")

"""Skip a test whose real part is absent, except in CI, where nothing may be skipped."""

import os
from pathlib import Path

import pytest

CORPUS = Path(__file__).resolve().parents[3] / "shared" / "corpus"


def require(present, reason):
    if not present:
        (pytest.fail if os.environ.get("OPDIFF_REQUIRE_ALL_TESTS") else pytest.skip)(reason)

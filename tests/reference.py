"""Other people's data sets, which lie beside the checkout and are never copied into it."""

import json
import os
from pathlib import Path

import pytest

SHARED = Path(__file__).resolve().parents[2] / "shared"


def shared_path(*parts):
    """A path in the shared folder. Without that folder a test skips, or fails in CI."""
    path = SHARED.joinpath(*parts)
    if not path.exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{path} is absent")
    return path


def reference_file(name, file=None):
    return shared_path("data", "reference", name, file or f"{name}.csv")


def expected(name):
    return json.loads(reference_file(name, "expected.json").read_text(encoding="utf-8"))

"""Compiles the kernels into the package as it is built. See docs/kernels.md."""

import os
import sys
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class Kernels(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        sys.path.insert(0, str(Path(self.root, "src")))
        from eckart.numerics.kernels.compiler import build

        files = build(os.environ.get("ECKART_BUILD_LEVELS", ""))
        build_data["artifacts"] += [file.relative_to(self.root).as_posix() for file in files]

"""Results go to standard output, and remarks to standard error, a line each."""

import io
import json
import logging
import math
import sys
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any


def print_json(value: Any) -> None:
    """Print strict JSON, in ASCII: arrays become lists, and NaN and infinities null."""
    print(json.dumps(_plain(value), allow_nan=False))


def remark(text: Any) -> None:
    """Print one line on standard error, which a terminal cannot take for commands."""
    from eckart.present.text import printable

    print(f"eckart: {printable(text)}", file=sys.stderr)


@contextmanager
def printing_safely() -> Iterator[None]:
    """Print warnings and the library's remarks as lines, and spell out what a terminal lacks."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    logger, handler = logging.getLogger("eckart"), _Remarks()
    logger.addHandler(handler)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: remark(f"warning: {message}")
            yield
    finally:
        logger.removeHandler(handler)


class _Remarks(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        remark(record.getMessage())


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):
        if value.dtype.kind in "iub" or (value.dtype.kind == "f" and (abs(value) < math.inf).all()):
            return value.tolist()
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if value is None or isinstance(value, int | str) else str(value)

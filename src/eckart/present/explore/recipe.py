"""The command and the Python that give a fit again."""

import os
import re
import shlex
import subprocess
from typing import Any

import numpy as np

from eckart.files.options import ReadOptions
from eckart.files.stored import STANDARD_INPUT
from eckart.messages import argument, quoted
from eckart.present.explore.dataset import File
from eckart.present.explore.fit import Fitted
from eckart.present.explore.shown import Shown
from eckart.present.explore.state import Settings

# More rows than this are left out through a file, since a command's length is limited.
MOST_TYPED_ROWS, ROWS_FILE = 200, "left-out.txt"
READING = (
    "sheet",
    "columns",
    "exclude",
    "label",
    "transpose",
    "encoding",
    "decimal",
    "matrix",
    "na",
)
OUTPUTS = ("--report", "report.html", "--scores", "scores.csv", "--model", "model.npz")


def command(shown: Shown, *, with_folders: bool = True) -> str | None:
    """None where the rows came from no file. Without its outputs, it opens the page as it is."""
    file, settings = shown.fitted.data.file, shown.fitted.settings
    if file is None:
        return None
    given = _reading(file.options) | {
        name: getattr(settings, name)
        for name in ("method", "missing", "rotation", "nonzeros", "kernel")
        if name == "method" or name in shown.fitted.call.arguments
        if getattr(settings, name) != getattr(Settings, name)
    }
    given |= {
        "scale": None if settings.scale else False,
        "scale-by": settings.scale if isinstance(settings.scale, str) else None,
        "step": settings.steps,
        "leave-out": settings.variables_out,
        "leave-out-rows": ROWS_FILE if needs_rows_file(settings) else row_ranges(settings.rows_out),
        "groups": shown.look.colour,
        "shapes": shown.look.shape,
        "axes": None if shown.look.axes == (1, 2) else ",".join(map(str, shown.look.axes)),
        "lang": None if shown.lang == "en" else shown.lang,
    }
    words = [
        "eckart",
        "explore",
        _path(file, with_folders),
        "-k",
        "all" if settings.k is None else str(settings.k),
    ]
    for name, values in given.items():
        for value in values if isinstance(values, tuple | list) else [values]:
            if isinstance(value, bool):
                words.append(f"--{name}" if value else f"--no-{name}")
            elif value not in (None, ""):
                words += [f"--{name}", str(value)]
    return (subprocess.list2cmdline if os.name == "nt" else shlex.join)([*words, *OUTPUTS])


def python(fitted: Fitted) -> str:
    """A program that ends with the `result`, and the `scores` of all the rows."""
    data, settings, call = fitted.data, fitted.settings, fitted.call
    is_plain = settings.method == "pca"
    lines = ["import eckart", ""]
    if needs_rows_file(settings) or (settings.rows_out and not is_plain):
        lines.insert(0, "import numpy as np")
    lines += _opening_lines(fitted)
    columns = "table.names" if data.file is None else "table.columns"
    rows, more = "table", []
    if needs_rows_file(settings):
        lines.append(f"left_out = np.loadtxt({ROWS_FILE!r}, int) - 1")
    elif settings.rows_out:
        lines.append(f"left_out = {list(settings.rows_out)}  # Counted from 0.")
    if settings.rows_out and is_plain:
        more.append("supplementary_rows=left_out")
    elif settings.rows_out:
        lines.append(f"kept = eckart.Table(np.delete(table.values, left_out, axis=0), {columns})")
        rows = "kept"
    elif data.file is None and not is_plain:
        rows = f"eckart.Table(table.values, {columns})"
    if data.arguments and is_plain:
        more.append("**a.given.arguments")
    typed = ", ".join([_arguments([rows, repr(call.k)], call.arguments), *more])
    scores = "result.rotated.scores" if "rotation" in call.arguments else "result.scores"
    if not is_plain:
        scores = f"result.transform(eckart.Table(table.values, {columns})).values"
    return "\n".join([*lines, f"result = eckart.{call.function}({typed})", f"scores = {scores}"])


def _opening_lines(fitted: Fitted) -> list[str]:
    """The lines that give the `table`, without the variables that are left out."""
    file, out = fitted.data.file, fitted.settings.variables_out
    if file is None:
        without = f".without({list(out)!r})" if out else ""
        return ["# a is the analysis that was explored.", f"table = a.given.rows{without}"]
    reading = _reading(file.options)
    if out:
        reading |= _excluding(fitted, reading)
    return [f"table = eckart.read_table({_arguments([repr(_path(file))], reading)})"]


def needs_rows_file(settings: Settings) -> bool:
    return len(settings.rows_out) > MOST_TYPED_ROWS


def row_ranges(rows: tuple[int, ...]) -> str:
    """Ordered positions as numbers from 1, such as "3,7-9"."""
    numbers = np.array(rows, int) + 1
    runs = np.split(numbers, np.flatnonzero(np.diff(numbers) > 1) + 1) if rows else []
    return ",".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)


def rows_in(text: str, n_rows: int) -> tuple[int, ...]:
    """The inverse of `row_ranges`. Lines or spaces may take the place of its commas."""
    is_named = np.zeros(n_rows, bool)
    for part in text.replace(",", " ").split():
        found = re.fullmatch(r"(\d{1,18})(?:-(\d{1,18}))?", part)
        first, last = (int(found[1]), int(found[2] or found[1])) if found else (0, 0)
        if not 1 <= first <= last <= n_rows:
            raise ValueError(
                f"{argument('leave_out_rows')} has {quoted(part)}: give numbers from 1 to "
                f"{n_rows:,}, as in 3,7-9, or a file of them"
            )
        is_named[first - 1 : last] = True
    return tuple(np.flatnonzero(is_named).tolist())


def _path(file: File, with_folders: bool = True) -> str:
    name = file.stored.name if with_folders else os.path.basename(file.stored.name)
    return "-" if name == STANDARD_INPUT else f"./{name}" if name.startswith("-") else name


def _reading(options: ReadOptions) -> dict[str, Any]:
    """The table options that were given."""
    values = {name: getattr(options, name) for name in READING}
    return {n: v for n, v in values.items() if v not in (getattr(ReadOptions, n), ())}


def _excluding(fitted: Fitted, reading: dict[str, Any]) -> dict[str, Any]:
    """The table option that leaves the variables out. It lists whichever side is shorter."""
    out = fitted.settings.variables_out
    kept = list(fitted.data.without(out).names)
    if "exclude" in reading or len(kept) < len(out):
        return {"columns": kept}
    return {"exclude": list(out)}


def _arguments(positional: list[str], keywords: dict[str, Any]) -> str:
    return ", ".join([*positional, *(f"{name}={value!r}" for name, value in keywords.items())])

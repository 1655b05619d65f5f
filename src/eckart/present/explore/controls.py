"""The controls: what each offers, and what it makes of the user's choice."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from eckart.decompose import parse_steps
from eckart.files.options import ReadOptions
from eckart.interpret.rotation import ROTATIONS
from eckart.names import one_or_many
from eckart.present.explore.dataset import Dataset
from eckart.present.explore.shown import Shown
from eckart.present.explore.state import KERNELS, Look, Settings
from eckart.present.language import Wording, shortened

MOST_COUNTS, MOST_OPTIONS = 30, 2000


class Menu(NamedTuple):
    """A list to choose from. The page sends back the position of the choice among `options`."""

    name: str
    label: str
    options: Sequence[tuple[Any, str]]
    value: Any

    @property
    def position(self) -> int:
        return [repr(value) for value, _ in self.options].index(repr(self.value))


def _menu(name: str, label: str, options: Sequence[tuple[Any, str]], value: Any) -> Menu:
    """A value that came from the command or from Python is offered too."""
    if repr(value) not in (repr(known) for known, _ in options):
        options = [*options, (value, shortened(value, 30))]
    return Menu(name, label, options, value)


def fit_menus(settings: Settings, data: Dataset, say: Wording) -> list[Menu]:
    """Those that apply to the chosen method."""
    counts = [
        (k, str(k)) for k in range(1, min(len(data.rows.names), data.n_rows, MOST_COUNTS) + 1)
    ]
    offered: dict[str, tuple[str, list[tuple[Any, str]]]] = {
        "method": (
            say("Method"),
            [
                ("pca", say("Ordinary PCA")),
                ("robust", say("Robust PCA")),
                ("sparse", say("Sparse PCA")),
                ("kernel", say("Kernel PCA")),
            ],
        ),
        "k": (
            say("Components to keep"),
            [
                (0.85, say("85% of the variance")),
                (0.95, say("95% of the variance")),
                ("kaiser", say("By Kaiser's rule")),
                ("parallel", say("By parallel analysis")),
                ("cv", say("By cross-validation")),
                *counts,
            ],
        ),
        "scale": (
            say("Scaling"),
            [(True, say("Standardise")), (False, say("Centre only")), ("pareto", say("Pareto"))],
        ),
        "missing": (
            say("Missing cells"),
            [
                ("fit", say("Estimate them")),
                ("drop", say("Drop their rows")),
                ("refuse", say("Stop at one")),
            ],
        ),
    }
    if settings.method == "pca":
        rotations = [(name, say(name.title())) for name in ROTATIONS]
        offered["rotation"] = say("Rotation"), [(None, say("None")), *rotations]
    elif settings.method == "sparse":
        offered["nonzeros"] = say("Variables in each"), [(None, say("Automatic")), *counts]
    elif settings.method == "kernel":
        offered["kernel"] = say("Kernel"), [(name, name) for name in KERNELS]
    menus = [_menu(name, *offer, getattr(settings, name)) for name, offer in offered.items()]
    return [*menus, Menu("step", say("Add a step"), _steps(say), None)]


def _steps(say: Wording) -> list[tuple[Any, str]]:
    meanings = {
        "log": say("Logarithm"),
        "log1p": say("Logarithm of 1 + x"),
        "sqrt": say("Square root"),
        "total": say("Rows to the same total"),
        "unit": say("Rows to length 1"),
        "clr": say("Centred log-ratio"),
        "snv": say("Standard normal variate"),
        "msc": say("Scatter correction"),
        "savgol:11,2": say("Smooth"),
        "savgol:11,2,1": say("First derivative"),
        "top:500": say("The most variable columns"),
        "clip:10": say("Clip far values"),
    }
    return [(None, "…"), *((step, f"{meaning} ({step})") for step, meaning in meanings.items())]


def changed_settings(settings: Settings, name: str, value: Any) -> Settings:
    """After a menu of `fit_menus`, or the field of the steps."""
    if name == "step":
        return replace(settings, steps=(*settings.steps, *filter(None, [value])))
    if name == "steps":
        steps = tuple(str(value).split())
        parse_steps(steps)
        return replace(settings, steps=steps)
    return replace(settings, **{name: value})


def look_menus(shown: Shown) -> list[Menu]:
    say, look = shown.say, shown.look
    components = list(enumerate(shown.fitted.components.names, 1))
    columns = [(name, shortened(name, 40)) for name in shown.fitted.data.columns[:MOST_OPTIONS]]
    marks = [(None, say("None")), *columns]
    labels = {"x": say("Across"), "y": say("Up")}
    axes = zip(labels.items(), shown.numbers, strict=False)
    return [
        *(Menu(name, label, components, number) for (name, label), number in axes),
        _menu("colour", say("Colour by"), marks, look.colour),
        _menu("shape", say("Shape by"), marks, look.shape),
    ]


def changed_look(shown: Shown, name: str, value: Any) -> Look:
    """After a menu of `look_menus`. Choosing the other axis's component swaps the two."""
    if name not in ("x", "y"):
        return replace(shown.look, **{name: value})
    x, y = [*shown.numbers, 2][:2]
    axes = (value, x if value == y else y) if name == "x" else (y if value == x else x, value)
    return replace(shown.look, axes=axes)


def reading_menus(options: ReadOptions, say: Wording) -> list[Menu]:
    marks = [(None, say("Automatic")), (".", say("Point (1.5)")), (",", say("Comma (1,5)"))]
    layouts = [(False, say("In columns")), (True, say("In rows"))]
    return [
        Menu("decimal", say("Decimal mark"), marks, options.decimal),
        Menu("transpose", say("Variables"), layouts, options.transpose),
    ]


def reading_fields(options: ReadOptions, say: Wording) -> list[tuple[str, str, str]]:
    """The name, the label and the text of each table option that is typed."""
    labels = {
        "sheet": say("Sheet"),
        "label": say("Column of names"),
        "columns": say("Columns to read"),
        "exclude": say("Columns to skip"),
        "na": say("Missing codes, with ; between"),
        "encoding": say("Encoding"),
    }
    texts = vars(options) | {"na": "; ".join(map(str, one_or_many(options.na or ())))}
    return [(name, label, str(texts[name] or "")) for name, label in labels.items()]


def changed_reading(options: ReadOptions, name: str, value: Any) -> ReadOptions:
    """After one of `reading_menus` or `reading_fields`."""
    if name == "na":
        value = tuple(filter(None, map(str.strip, value.split(";"))))
    elif isinstance(value, str):
        value = value.strip() or None
    return replace(options, **{name: value})

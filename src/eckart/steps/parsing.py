"""From what the user typed to steps."""

import difflib
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from eckart.messages import argument, quoted
from eckart.steps.cells import Log, Log1p, Sqrt
from eckart.steps.regression import Regress
from eckart.steps.rows import CentredLogRatio, ScatterCorrection, StandardNormalVariate, Total, Unit
from eckart.steps.scaling import Clip
from eckart.steps.selection import Top, VariableGenes
from eckart.steps.smoothing import SavitzkyGolay
from eckart.steps.step import Step, Steps


def _whole(text: str, least: int = 0) -> int:
    if not (text.isdecimal() and least <= int(text) < 2**31):
        raise ValueError(f"{quoted(text)} is not a whole number from {least}")
    return int(text)


def _count(text: str) -> int:
    return _whole(text, least=1)


def _positive(text: str) -> float:
    try:
        number = float(text)
    except ValueError:
        number = 0.0
    if not 0 < number < 1e30:
        raise ValueError(f"{quoted(text)} is not a positive number")
    return number


class Spelling(NamedTuple):
    """How a step is typed.

    Attributes:
        fields: the fields that its arguments fill, in order, each with what reads it. None for a
            list of names.
        required: how many of those must be given.
    """

    form: str
    step: Callable[..., Step]
    fields: dict[str, Callable[[str], Any]] | None = {}  # noqa: RUF012
    required: int = 0


STEPS = {
    "log": Spelling("log", Log),
    "log1p": Spelling("log1p", Log1p),
    "sqrt": Spelling("sqrt", Sqrt),
    "total": Spelling("total[:SUM]", Total, {"given": _positive}),
    "unit": Spelling("unit", Unit),
    "clr": Spelling("clr", CentredLogRatio),
    "snv": Spelling("snv", StandardNormalVariate),
    "msc": Spelling("msc", ScatterCorrection),
    "savgol": Spelling(
        "savgol:WINDOW,ORDER[,DERIVATIVE]",
        SavitzkyGolay,
        {"window": _count, "order": _whole, "derivative": _whole},
        required=2,
    ),
    "top": Spelling("top:N", Top, {"count": _count}, required=1),
    "hvg": Spelling("hvg:N", VariableGenes, {"count": _count}, required=1),
    "clip": Spelling("clip:Z", Clip, {"limit": _positive}, required=1),
    "regress": Spelling("regress:A,B", Regress.on, fields=None),
}


def parsed(steps: Any) -> Steps:
    if isinstance(steps, str | Step):
        steps = [steps]
    if not isinstance(steps, Iterable) or isinstance(steps, set | frozenset | dict):
        raise ValueError(f'{argument("steps")} must be a list in order, such as ["snv", "top:100"]')
    return tuple(step if isinstance(step, Step) else _parsed_step(step) for step in steps)


def _parsed_step(text: Any) -> Step:
    name, colon, rest = str(text).partition(":")
    if (spelling := STEPS.get(name.strip().lower())) is None:
        near = difflib.get_close_matches(name, STEPS, 1) if name.isalnum() else []
        hint = f" (perhaps {near[0]})" if near else ""
        forms = " ".join(known.form for known in STEPS.values())
        raise ValueError(f"{quoted(text)} is not a step{hint}: give each by itself, from {forms}")
    given = [part.strip() for part in rest.split(",")] if colon else []
    try:
        if spelling.fields is None:
            if not (given and all(given)):
                raise ValueError("it lacks the name of a column")
            return spelling.step(given)
        if not spelling.required <= len(given) <= len(spelling.fields):
            raise ValueError(
                f"it has too {'few' if len(given) < spelling.required else 'many'} numbers"
            )
        pairs = zip(spelling.fields.items(), given, strict=False)
        return spelling.step(**{field: read(part) for (field, read), part in pairs})
    except ValueError as error:
        raise ValueError(
            f"the step {quoted(text)} is not of the form {spelling.form}: {error}"
        ) from None

"""Remarks and the words of errors, for a caller in Python or on the command line."""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from string import Formatter
from typing import Any, Self, TypeAlias

Say: TypeAlias = Callable[[str], None]


def quoted(text: object) -> str:
    """A user's text, made short and harmless to a terminal."""
    text = str(text)
    return repr(text if len(text) <= 60 else text[:57] + "...")


def listed(texts: Sequence[object], most: int = 8) -> str:
    more = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(quoted(text) for text in texts[:most]) + more


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


class FrontEnd:
    """How a message names arguments and rows. This one speaks to a caller in Python."""

    is_command = False

    def argument(self, name: str, value: Any = ...) -> str:
        if value is ...:
            return name
        return f'{name}="{value}"' if isinstance(value, str) else f"{name}={value!r}"

    def offers(self, name: str) -> bool:
        return True

    def row(self, index: int) -> str:
        return f"at row index {index}"


# The command line puts its own front end here while it runs.
FRONT_END = ContextVar("front_end", default=FrontEnd())  # noqa: B039


def argument(name: str, value: Any = ...) -> str:
    """An argument as the user would type it: `missing="drop"` in Python, or `--missing drop`."""
    return FRONT_END.get().argument(name, value)


def offered(name: str) -> bool:
    """Whether the user can set this argument. A command may lack an option for it."""
    return FRONT_END.get().offers(name)


def for_caller(*, python: str, command: str) -> str:
    """One of two wordings, for advice that differs by more than an argument's spelling."""
    return command if FRONT_END.get().is_command else python


def at_row(index: int) -> str:
    """A row's place: counted from 0 in Python, and from 1 by the command."""
    return FRONT_END.get().row(index)


class Remark(str):
    """What a reader or a fit has to say beside its numbers: an English sentence, with its parts.

    `Remark("rows-dropped", "Left out {count: row}, for gaps in {names}.", count=3, names=("a",))`

    A template is a format string with three additions. A tuple is listed: `{names:3}` names at
    most three. `{count: row}` gives "1 row" or "3 rows". `{@columns}` and `{@missing=drop}` give
    an `argument`.

    Attributes:
        code: what kind of remark it is. Programs test this, and translations are found by it.
        values: what fills the template.
    """

    code: str
    template: str
    values: dict[str, Any]

    def __new__(cls, code: str, template: str, /, **values: Any) -> Self:
        remark = super().__new__(cls, filled(template, values))
        remark.code, remark.template, remark.values = code, template, values
        return remark

    def __getnewargs_ex__(self) -> tuple[tuple[str, str], dict[str, Any]]:
        return (self.code, self.template), self.values

    @property
    def names(self) -> tuple[Any, ...]:
        """The columns or components that it is about."""
        return self.values.get("names", ())


def filled(template: str, values: Mapping[str, Any], lister: Callable[..., str] = listed) -> str:
    """A remark's template, or a translation of it, with the values in their places."""
    return _Filler(lister).vformat(template, (), values)


class _Filler(Formatter):
    """A template may come from a file, so it can reach no attribute, nor pad without end."""

    def __init__(self, lister: Callable[..., str]) -> None:
        self.lister = lister

    def get_field(self, field_name: str, args: Any, kwargs: Any) -> tuple[Any, str]:
        if not field_name.startswith("@"):
            return kwargs[field_name], field_name
        name, equals, text = field_name[1:].partition("=")
        value = {"True": True, "False": False}.get(text, text)
        return argument(name, value if equals else ...), field_name

    def convert_field(self, value: Any, conversion: str | None) -> Any:
        return quoted(value) if conversion else value

    def format_field(self, value: Any, format_spec: str) -> str:
        if isinstance(value, tuple | list):
            return self.lister(value, int(format_spec)) if format_spec else self.lister(value)
        if format_spec.startswith(" "):
            return counted(value, format_spec[1:])
        return format(value, format_spec[:4])


def log(remark: Remark, file: str = "") -> None:
    """Tell the user at once, through the logger `eckart`."""
    logging.getLogger("eckart").warning("%s%s", file and f"{file}: ", remark)


@contextmanager
def logged_once() -> Iterator[None]:
    """Drop repeated remarks, such as every sheet of a workbook gives rise to."""
    logger, said = logging.getLogger("eckart"), set[str]()

    def is_new(record: logging.LogRecord) -> bool:
        is_repeat = record.getMessage() in said
        said.add(record.getMessage())
        return not is_repeat

    logger.addFilter(is_new)
    try:
        yield
    finally:
        logger.removeFilter(is_new)

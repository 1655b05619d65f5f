"""The options that commands share.

@click.command("report")
@click.argument("file", type=INPUT)
@click.option("-k", type=K, default="0.85", help=K_HELP)
@matrix_options
@table_options
def command(file, k, reading: ReadOptions, missing: str, n_rows: int | None): ...
"""

import re
from collections.abc import Callable, Mapping
from dataclasses import fields
from functools import wraps
from typing import Any, TypeAlias

import click
from click.core import ParameterSource

from eckart.checks import RULES, check_k
from eckart.files.options import ReadOptions

Callback: TypeAlias = Callable[..., Any]

K_HELP = f"Components to keep: a count, a share (0.85 or 85%), all, or a rule: {', '.join(RULES)}."


class ComponentCount(click.ParamType):  # type: ignore[type-arg]
    """An int for a count, a float for a share, a rule's name, or None for all."""

    name = "k"

    def convert(self, value: Any, param: Any, ctx: Any) -> int | float | str | None:
        text = str(value).strip().lower()
        if text in ("all", "100%"):
            return None
        try:
            if text.endswith("%"):
                return check_k(float(text[:-1]) / 100)
            return check_k(text if text in RULES else int(text) if text.isdigit() else float(text))
        except ValueError:
            self.fail(
                f"{value!r} is not a count from 1, a share such as 0.85 or 85%, "
                f"or a rule ({', '.join(RULES)})",
                param,
                ctx,
            )


K = ComponentCount()


def _joined(ctx: click.Context, param: click.Parameter, lists: tuple[str, ...]) -> str | None:
    return ",".join(lists) or None


def _axes(ctx: click.Context, param: click.Parameter, text: str | None) -> list[int] | None:
    numbers = re.findall(r"\d{1,6}", text or "")
    if text is not None and not re.fullmatch(r"(?i)(PC)?[1-9]\d{0,5}, *(PC)?[1-9]\d{0,5}", text):
        raise click.BadParameter(f"{text!r} is not two components, such as 1,3")
    return list(map(int, numbers)) or None


def _known_encoding(ctx: click.Context, param: click.Parameter, name: str | None) -> str | None:
    try:
        "".encode(name or "ascii")
    except LookupError:
        raise click.BadParameter(f"{name!r} is no known encoding: try utf-8 or gb18030") from None
    return name


_TABLE_OPTIONS = (
    click.option("--sheet", metavar="NAME", help="The workbook's sheet, by name or number."),
    click.option(
        "--columns",
        metavar="A,B,C:F",
        multiple=True,
        callback=_joined,
        help="Use only these columns; C:F is a range.",
    ),
    click.option(
        "--exclude", metavar="A,B,C:F", multiple=True, callback=_joined, help="Leave these out."
    ),
    click.option("--label", metavar="COLUMN", help="The column that names the rows."),
    click.option("--transpose", is_flag=True, help="The file has its variables in rows."),
    click.option(
        "--encoding", metavar="NAME", callback=_known_encoding, help="The text's encoding."
    ),
    click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark."),
    click.option(
        "--na",
        metavar="CODE",
        multiple=True,
        help="A number or word that stands for a missing cell, or none. May be repeated.",
    ),
)


_MISSING = {"fit": "fits every observed cell", "drop": "drops incomplete rows", "refuse": "stops"}


def table_options(callback: Callback, missing: Mapping[str, str] = _MISSING) -> Callback:
    """Add the options for reading a table. The command gets `reading` and `missing`.

    Any other option that is named as a field of `ReadOptions` goes into `reading` too.
    """

    @wraps(callback)
    def gathering(**given: Any) -> Any:
        names = [field.name for field in fields(ReadOptions) if field.name in given]
        reading = ReadOptions(**{name: given.pop(name) for name in names})
        return callback(reading=reading, **given)

    meanings = "; ".join(f"{choice} {meaning}" for choice, meaning in missing.items())
    decorated: Callback = click.option(
        "--missing",
        type=click.Choice(list(missing)),
        default="fit",
        show_default=True,
        help=f"For missing cells: {meanings}.",
    )(gathering)
    for option in reversed(_TABLE_OPTIONS):
        decorated = option(decorated)
    return decorated


def pairwise_table_options(callback: Callback) -> Callback:
    more = {"pairwise": "correlates the rows that have both", "zero": "counts them as 0, for ca"}
    return table_options(callback, _MISSING | more)


def matrix_options(callback: Callback) -> Callback:
    """Add --matrix/--no-matrix, which goes into `reading`, and --rows, which is `n_rows`."""
    rows = click.option(
        "--rows",
        "n_rows",
        type=click.IntRange(min=2),
        metavar="N",
        help="How many rows a matrix came from.",
    )
    matrix = click.option(
        "--matrix/--no-matrix",
        default=None,
        help="Whether the file is a covariance or correlation matrix. By default its shape tells.",
    )
    return matrix(rows(callback))


def check_rows(is_matrix: bool, n_rows: int | None) -> None:
    """Refuse --rows for data, since it shows that the user took the file for a matrix."""
    if n_rows is not None and not is_matrix:
        raise ValueError(
            "--rows is for a covariance or correlation matrix, and this was read as data: "
            "leave it out, or give --matrix"
        )


def is_given(name: str) -> bool:
    """Whether the user set this option of the running command."""
    return click.get_current_context().get_parameter_source(name) is not ParameterSource.DEFAULT


axes_option = click.option(
    "--axes", metavar="I,J", callback=_axes, help="The components to draw, such as 1,3."
)
json_option = click.option(
    "--json", "as_json", is_flag=True, help="Print the result as one JSON object."
)
keep_option = click.option(
    "--keep",
    metavar="A,B",
    multiple=True,
    help="Copy these columns to the output, as they were typed.",
)
layer_option = click.option("--layer", metavar="NAME", help="The layer of an .h5ad file.")

"""The methods of `eckart fit`, and the options that belong to only some of them."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

import click

import eckart
from eckart.cli.options import Callback


class Method(NamedTuple):
    """A public function, the options that it takes, and its k when none is given."""

    function: str
    options: tuple[str, ...]
    k: int | float | None = None
    takes_matrix: bool = False
    has_loadings: bool = False


METHODS = {
    "pca": Method(
        "pca",
        ("k", "center", "whiten", "weights", "sign", "tol"),
        None,
        takes_matrix=True,
        has_loadings=True,
    ),
    "sparse": Method(
        "sparse_pca", ("k", "nonzeros", "alpha"), 2, takes_matrix=True, has_loadings=True
    ),
    "robust": Method("robust_pca", ("k",), 0.85, has_loadings=True),
    "kernel": Method("kernel_pca", ("k", "kernel", "gamma", "landmarks"), 2),
    "elastic": Method("elastic_map", ("shape",)),
}
POSITIVE = click.FloatRange(min=0, min_open=True)


class Counts(click.ParamType):  # type: ignore[type-arg]
    """Whole numbers such as 3,2 or 20x20."""

    name = "counts"

    def convert(self, value: Any, param: Any, ctx: Any) -> tuple[int, ...]:
        if not re.fullmatch(r"[1-9]\d*([,x][1-9]\d*)*", value):
            self.fail(f"{value!r} is not whole numbers from 1, such as 5 or 10,10", param, ctx)
        return tuple(map(int, re.split("[,x]", value)))


def _one_or_each(ctx: click.Context, param: click.Parameter, counts: Any) -> Any:
    return counts[0] if counts and len(counts) == 1 else counts


_OPTIONS = (
    click.option("--center/--no-center", default=True, help="Subtract the means (the default)."),
    click.option("--whiten", is_flag=True, help="Give the scores a variance of 1."),
    click.option(
        "--weights", metavar="COLUMN", help="The column that says how often a row counts."
    ),
    click.option(
        "--sign",
        type=click.Choice(["max", "sum"]),
        help="Make each component's largest entry positive (the default), or its sum.",
    ),
    click.option(
        "--tol",
        type=click.FloatRange(min=0),
        metavar="ERROR",
        help="The relative error allowed in each eigenvalue.",
    ),
    click.option(
        "--nonzeros",
        type=Counts(),
        metavar="N[,N...]",
        callback=_one_or_each,
        help="sparse: the variables in every component, or in each.",
    ),
    click.option(
        "--alpha", type=click.FloatRange(min=0), metavar="A", help="sparse: the penalty, instead."
    ),
    click.option(
        "--kernel",
        type=click.Choice(["rbf", "linear", "poly", "sigmoid", "cosine", "laplacian"]),
        help="kernel: rbf by default.",
    ),
    click.option("--gamma", type=POSITIVE, metavar="G", help="kernel: its coefficient."),
    click.option(
        "--landmarks",
        type=click.IntRange(min=1),
        metavar="N",
        help="kernel: approximate through this many rows.",
    ),
    click.option(
        "--shape", type=Counts(), metavar="M[xN]", help="elastic: the grid; 20x20 by default."
    ),
)


def method_options(callback: Callback) -> Callback:
    for option in reversed(_OPTIONS):
        callback = option(callback)
    return callback


def chosen(name: str, options: dict[str, Any]) -> tuple[Callable[..., Any], dict[str, Any]]:
    """A method's function, and the arguments for it. An option of another method is bad usage."""
    ctx, method = click.get_current_context(), METHODS[name]
    typed = click.ParameterSource.COMMANDLINE
    given = {key: value for key, value in options.items() if ctx.get_parameter_source(key) is typed}
    for option in ctx.command.params:
        if option.name in given and option.name not in method.options:
            flag = "/".join(option.opts + option.secondary_opts)
            owners = [other for other in METHODS if option.name in METHODS[other].options]
            raise click.UsageError(
                f"{flag} does not apply to --method {name}, only to {', '.join(owners)}"
            )
    if "nonzeros" in given and "alpha" in given:
        raise click.UsageError("give --nonzeros or --alpha, not both")
    if isinstance(given.get("nonzeros"), tuple):
        given.setdefault("k", len(given["nonzeros"]))
    if "k" in method.options:
        given.setdefault("k", method.k)
    return getattr(eckart, method.function), given

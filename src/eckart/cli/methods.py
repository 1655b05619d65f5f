"""The methods of `eckart fit`, and the options that belong to only some of them."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

import click

import eckart
from eckart.cli.options import Callback, is_given


class Method(NamedTuple):
    """A way to fit.

    Attributes:
        function: its public name.
        options: those of the command's options that only some methods take, and this one does.
        extras: the attributes that --json prints beside the usual ones.
    """

    function: str
    options: tuple[str, ...]
    extras: tuple[str, ...] = ()
    takes_matrix: bool = False


METHODS = {
    "pca": Method(
        "pca", ("center", "whiten", "weights", "sign", "tol", "loadings"), takes_matrix=True
    ),
    "sparse": Method(
        "sparse_pca", ("nonzeros", "alpha", "weights", "sign", "loadings"), takes_matrix=True
    ),
    "robust": Method(
        "robust_pca",
        ("sign", "loadings", "outliers"),
        ("outliers", "score_distance", "orthogonal_distance"),
    ),
    "kernel": Method("kernel_pca", ("kernel", "gamma", "landmarks", "weights")),
    "elastic": Method("elastic_map", ("shape", "weights"), ("nodes",)),
}
# The nodes along each side of an elastic map whose shape is not given.
SIDE = 20
POSITIVE = click.FloatRange(min=0, min_open=True)


class Counts(click.ParamType):  # type: ignore[type-arg]
    """Whole numbers such as 3,2 or 20x20."""

    name = "counts"

    def convert(self, value: Any, param: Any, ctx: Any) -> tuple[int, ...]:
        if not re.fullmatch(r"[1-9]\d*([,x][1-9]\d*)*", value):
            self.fail(f"{value!r} is not whole numbers from 1, such as 5 or 10,10", param, ctx)
        return tuple(map(int, re.split("[,x]", value)))


def _gamma(ctx: click.Context, param: click.Parameter, text: Any) -> Any:
    return text if text in (None, "scale") else POSITIVE.convert(text, param, ctx)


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
    click.option(
        "--gamma", metavar="G", callback=_gamma, help="kernel: its coefficient; scale by default."
    ),
    click.option(
        "--landmarks",
        type=click.IntRange(min=2),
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
    """A method's function, and those of the `options` that were typed, as its arguments."""
    params = click.get_current_context().command.params
    typed = [option for option in params if is_given(option.name or "")]
    for option in typed:
        owners = [other for other, method in METHODS.items() if option.name in method.options]
        if owners and name not in owners:
            flag = "/".join(option.opts + option.secondary_opts)
            raise click.UsageError(
                f"{flag} does not apply to --method {name}, only to {', '.join(owners)}"
            )
    given = {option.name: options[option.name] for option in typed if option.name in options}
    if "nonzeros" in given and "alpha" in given:
        raise click.UsageError("give --nonzeros or --alpha, not both")
    if name == "elastic" and "k" in given:
        k = given.pop("k")
        if k in (1, 2):
            given.setdefault("shape", (SIDE,) * k)
        if "shape" not in given or k != len(given["shape"]):
            raise click.UsageError(
                "for an elastic map, -k counts the axes of --shape: 1 is a curve and 2 a sheet"
            )
    return getattr(eckart, METHODS[name].function), given

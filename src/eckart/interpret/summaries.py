"""What analyses and factor models show when they are printed."""

from typing import TYPE_CHECKING

import numpy as np

from eckart.interpret.analysis.adequacy import ChiSquareTest, Kmo
from eckart.interpret.rotation import OBLIQUE
from eckart.messages import counted
from eckart.names import column_names
from eckart.results.result import Grid, Summary

if TYPE_CHECKING:
    from eckart.interpret.factors.result import FactorModel


def adequacy_notes(kmo: Kmo, bartlett: ChiSquareTest) -> list[str]:
    return [
        str(kmo.undefined or f"KMO: {kmo.overall:.3f}."),
        str(bartlett.undefined or f"Bartlett's test: {bartlett}."),
    ]


def factor_summary(model: "FactorModel") -> Summary:
    (p, k), names, test = model.loadings.shape, model.names, model.test
    rows = "" if model.n_rows is None else f"{model.n_rows:,} rows, "
    title = (
        f"Factor analysis by maximum likelihood (columns standardised): {rows}{p:,} columns, "
        f"{counted(k, 'factor')}, {model.cumulative[-1]:.1%} explained"
    )
    grids = [
        Grid(
            f"Loadings after {model.rotation}" if model.rotation else "Loadings",
            column_names(model.columns, p),
            ["uniqueness", *names],
            np.column_stack([model.uniquenesses, model.loadings]),
        ),
        Grid("Variance", ["share"], names, model.explained[None], ".2%"),
    ]
    if model.rotation in OBLIQUE:
        grids.append(Grid("Correlations of the factors", names, names, model.phi))
    verdict = test.undefined or f"Test that these factors are enough: {test}."
    return Summary(title, grids, [*map(str, (verdict, *model.remarks))])

"""The tables that SPSS prints on the way to a composite score."""

import numpy as np

from eckart.interpret.rotation import RotatedComponents, score_coefficients
from eckart.names import column_names
from eckart.results.model import Model
from eckart.results.result import Grid


def spss_grids(spectrum: Model, model: Model, rotated: RotatedComponents | None) -> list[Grid]:
    columns = column_names(model.columns, len(model.mean))
    headings = ["total", "% of variance", "cumulative %"]
    variance = np.column_stack([spectrum.eigenvalues, spectrum.explained, spectrum.cumulative])
    grids = [Grid("成分矩阵 (Component Matrix)", columns, model.names, model.loadings, ".3f")]
    names, coefficients = model.names, score_coefficients(model)
    if rotated is not None:
        names, coefficients = rotated.names, rotated.score_coefficients
        after = np.full(variance.shape, np.nan)
        after[: len(names)].T[:] = rotated.variance, rotated.explained, rotated.explained.cumsum()
        variance, headings = np.hstack([variance, after]), [*headings, "rotated", *headings[1:]]
        title = "旋转后的成分矩阵 (Rotated Component Matrix)"
        grids.append(Grid(title, columns, names, rotated.loadings, ".3f"))
    variance *= np.resize([1, 100, 100], len(headings))
    title = "成分得分系数矩阵 (Component Score Coefficient Matrix)"
    return [
        Grid("总方差解释 (Total Variance Explained)", spectrum.names, headings, variance, ".3f"),
        *grids,
        Grid(title, columns, names, coefficients, ".3f"),
    ]

"""Total least squares: the line, plane or subspace that is nearest to the points."""

from dataclasses import replace
from functools import cached_property
from numbers import Real
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal

import numpy as np

from eckart.arrays import EPS64, FLOAT64, Array
from eckart.checks import check_choice, is_whole
from eckart.decompose import pca
from eckart.device_arrays import fetched
from eckart.labels import RowLabels, aligned
from eckart.messages import argument
from eckart.names import Names, column_names, component_names
from eckart.numerics.algebra import orthogonal_complement
from eckart.numerics.signs import oriented
from eckart.results.decomposition import FromModel, OnModel, as_rows
from eckart.results.model import Model
from eckart.results.result import Grid, Summary
from eckart.schema import record
from eckart.sources.dense import Dense
from eckart.sources.errors import MissingCellError, wrong_width
from eckart.sources.opening import in_memory
from eckart.sources.tables import open_rows

if TYPE_CHECKING:
    from eckart.present.plots.regression import RegressionPlots


@record
class OrthogonalFit(OnModel):
    """What `total_least_squares` gives: a line, a plane or a flat of k dimensions.

    Its points have m columns: those of x, then those of y.

    Attributes:
        model: the PCA of the points, whose scale is the `noise`.
        mean: (m,) a point of the flat.
        slopes: `coef`, or None where no y was given.
        x_columns: the names of the columns of x, if they had any.
        y_columns: the same for y.

    Examples:
        >>> line = eckart.total_least_squares([0, 1, 2, 3], [1, 3, 5, 7])
        >>> line.predict([10]).round(6).tolist(), line.distance([0], [6]).round(3).tolist()
        ([21.0], [2.236])
    """

    kind: ClassVar[str] = "total least squares"
    prefix: ClassVar[str] = "direction "

    model: Annotated[Model, "k"]
    slopes: Annotated[Array, "k"] | Annotated[Array, "k _"] | None
    x_columns: Names | None
    y_columns: Names | None

    mean = FromModel[Array]()

    @property
    def noise(self) -> Array:
        """(m,) the size of each column's errors; ones by default."""
        return self.model.scale

    @property
    def coef(self) -> Array:
        """(p,) for a flat y, or (p, d): the fit is `y = x @ coef + intercept`."""
        if self.slopes is None:
            raise ValueError("a fit without y has no coefficients: use its components and normals")
        return self.slopes

    @property
    def intercept(self) -> Any:
        """A number for a flat y, or (d,)."""
        x_mean, y_mean = np.split(self.mean, [len(self.coef)])
        return y_mean.reshape(self.coef.shape[1:]) - x_mean @ self.coef

    @cached_property
    def components(self) -> Array:  # type: ignore[override]
        """(k, m) orthonormal directions along the flat."""
        return oriented(np.linalg.qr((self.model.components * self.noise).T)[0].T)

    @cached_property
    def normals(self) -> Array:
        """(m - k, m) orthonormal directions at right angles to it."""
        k, m = self.components.shape
        return oriented(orthogonal_complement(self.components, m - k))

    @property
    def rms_distance(self) -> float:
        """The root mean square of the fitted points' distances."""
        return self.model.total_deviation * self.model.unexplained**0.5

    @property
    def plot(self) -> "RegressionPlots":
        from eckart.present.plots.regression import RegressionPlots

        return RegressionPlots(
            names=column_names(self.columns, len(self.mean)),
            mean=self.mean,
            direction=self.components[0],
            points=self.points,
            nearest=self.nearest,
        )

    def predict(self, x: Any) -> Array:
        """The y that the flat has at each row of x."""
        block = _as_columns(as_rows(x, self.x_columns) if self.k > 1 else x, self.x_columns)
        if block.n_columns != len(self.coef):
            raise wrong_width(block.n_columns, len(self.coef), "the fit")
        return block.values @ self.coef + self.intercept

    def distance(self, x: Any, y: Any = None) -> Array:
        """(n,) each point's distance from the flat, in units of `noise`."""
        return np.sqrt(self.model.reconstruction_error(self.points(x, y)))

    def nearest(self, x: Any, y: Any = None) -> Array:
        """(n, m) the point of the flat that is nearest to each: its estimated true place."""
        return self.model.inverse_transform(self.model.transform(self.points(x, y)))

    def points(self, x: Any, y: Any = None) -> Array:
        """(n, m) x and y side by side, with named columns in the fitted order."""
        if y is None:
            return _as_columns(x, self.model.columns).values
        first = _as_columns(x, self.x_columns)
        return _side_by_side(first, _as_columns(aligned(y, first.labels, "y"), self.y_columns))

    def summary(self) -> Summary:
        k, m = self.model.components.shape
        names = column_names(self.model.columns, m)
        if self.slopes is None:
            headings = ["mean", *self.names]
            grid = Grid("", names, headings, np.vstack([self.mean, self.components]).T, ".6g")
        else:
            cells = np.vstack([self.slopes.reshape(k, -1), self.intercept])
            grid = Grid("Coefficients", [*names[:k], "intercept"], names[k:], cells, ".6g")
        flat = {1: "line", 2: "plane"}.get(k, f"subspace of {k} dimensions")
        units = "columns not scaled" if (self.noise == 1).all() else "columns in units of noise"
        return Summary(
            f"Total least squares ({units}): the nearest {flat} to {self.model.n_rows:,} points",
            [grid],
            [f"Root mean square distance: {self.rms_distance:.6g}."],
        )

    def check_loaded(self) -> None:
        k, m = self.model.components.shape
        if self.slopes is None:
            return
        counts = (self.x_columns, k), (self.y_columns, m - k)
        if self.slopes.reshape(k, -1).shape[1] != m - k or any(
            names is not None and len(set(names)) != count for names, count in counts
        ):
            raise ValueError("coefficients or names that do not match the columns")


def total_least_squares(
    x: Any,
    y: Any = None,
    *,
    k: int | None = None,
    noise: Any = None,
    center: bool = True,
    weights: Any = None,
    missing: Literal["refuse", "drop"] = "refuse",
) -> OrthogonalFit:
    """The flat with the least sum of squared orthogonal distances to some points.

    Args:
        x: (n,) or (n, p) measurements with errors, as an array or a frame.
        y: (n,) or (n, d) responses, to fit `y = x @ coef + intercept`. Without y, x holds whole
            points, and the flat may lie at any angle.
        k: without y, the dimensions of the flat: 1 for a line, 2 for a plane. By default, one
            fewer than the points have.
        noise: the standard deviation of the errors in each column of x and then of y. Only
            their ratios change the fit. Equal by default.
        center: False makes the flat pass through the origin.
        weights: how many times each point counts, or the column of x that says so. A Series of
            weights or of y is matched to the rows of x by label.
        missing: "refuse" missing cells, or "drop" their rows.

    Raises:
        ValueError: if several flats fit equally well, or if the best one has no coefficients.

    Examples:
        >>> x = [0, 0.9, 1.8, 2.6, 3.3, 4.4, 5.2, 6.1, 6.5, 7.4]  # Pearson's points of 1901
        >>> y = [5.9, 5.4, 4.4, 4.6, 3.5, 3.7, 2.8, 2.8, 2.4, 1.5]
        >>> line = eckart.total_least_squares(x, y)
        >>> print(f"y = {line.coef[0]:.3f} x + {line.intercept:.3f}")
        y = -0.546 x + 5.784
    """
    check_choice("missing", missing, ("refuse", "drop"))
    first = _as_columns(x)
    if weights is not None:
        rows = open_rows(first, weights=weights)
        first, weights = rows.block, rows.weights
    second = None if y is None else _as_columns(aligned(y, first.labels, "y"))
    if second is None:
        points, columns = np.asarray(first.values, FLOAT64), first.columns
        k = first.n_columns - 1 if k is None else k
    elif k is None:
        points, k = _side_by_side(first, second), first.n_columns
        columns = (*_names(first, "x"), *_names(second, "y"))
    else:
        raise ValueError("with y, the flat has one dimension for each column of x: leave out k")
    width = points.shape[1]
    if not (is_whole(k) and 0 < k < width):
        raise ValueError(
            f"a flat of k={k!r} dimensions cannot be fitted to points of {width}: "
            "give y or more columns, and a whole k that is below their number"
        )
    units = _checked_noise(noise, width)
    block = Dense(points if noise is None else points / units, columns=columns)
    count = max(min(k + 1, len(points)), 1)
    try:
        model = pca(block, count, center=center, weights=weights, missing=missing, ddof=0)
    except MissingCellError as gap:
        advice = f"correct it, or pass {argument('missing', 'drop')} to leave out rows with NaN"
        raise MissingCellError(gap.row, gap.column, gap.columns, advice) from None
    tilt = _uncertain_angle(model, k)
    model, slopes = model.truncate(k), None
    if y is not None:
        slopes = _slopes(model.components, tilt) * units[k:] / units[:k, None]
        slopes = slopes[:, 0] if np.ndim(fetched(y)) == 1 else slopes
    if noise is not None:
        model = replace(
            model, mean=model.mean * units, std=model.std * units, scale=units, scaled=True
        )
    return OrthogonalFit(
        model=model,
        slopes=slopes,
        x_columns=first.columns,
        y_columns=second.columns if second else None,
    )


def _uncertain_angle(model: Model, k: int) -> float:
    """How far rounding may have turned the flat. Refuses a flat that the points do not decide."""
    deviations, errors = (array.tolist() + [0.0] * k for array in (model.deviations, model.error))
    last, following = deviations[k - 1 : k + 1]
    blur = 64 * EPS64 * deviations[0] + errors[k - 1] * last + errors[k] * following
    if last <= blur:
        raise ValueError(
            f"the best fit is not unique: the points span fewer than {k} dimension(s), so many "
            "flats pass through them all: add points, or leave out columns that depend on others"
        )
    if last - following <= blur + 1e-12 * last:
        raise ValueError(
            "the best fit is not unique: the points spread equally in two directions, so many "
            "flats are equally near: add points, or give each column's noise"
        )
    return blur / (last - following)


def _slopes(components: Array, tilt: float) -> Array:
    """The flat as the graph of a function of its first k columns."""
    along_x, along_y = components[:, : len(components)], components[:, len(components) :]
    if np.linalg.svd(along_x, compute_uv=False)[-1] <= tilt:
        raise ValueError(
            "no coefficients exist: the nearest flat is vertical, since a column of x is constant, "
            "depends on the others, or is unrelated to y and varies less: leave that column out, "
            "or pass whole points without y for the flat itself"
        )
    return np.linalg.solve(along_x, along_y)


def _as_columns(data: Any, wanted: Names | None = None) -> Dense:
    """A table as it is, and a flat array or a series as one column."""
    if isinstance(data, list | tuple | range | Real) or _is_flat(data):
        name, values = getattr(data, "name", None), np.asanyarray(fetched(data))
        block = in_memory(values.reshape(-1, 1) if values.ndim < 2 else values)
        labels = RowLabels.of(data.index) if hasattr(data, "iloc") else None
        return Dense(block.values, columns=(name,) if name else None, labels=labels)
    return open_rows(data).block if wanted is None else in_memory(data, wanted)


def _is_flat(data: Any) -> bool:
    return hasattr(data, "shape") and len(data.shape) < 2


def _side_by_side(x: Dense, y: Dense) -> Array:
    if x.n_rows != y.n_rows:
        raise ValueError(f"x has {x.n_rows} rows and y has {y.n_rows}: give a y for each row of x")
    # Copying whole columns is several times faster than interleaving short rows.
    points = np.empty((x.n_rows, x.n_columns + y.n_columns), order="F" if x.n_columns < 4 else "C")
    return np.concatenate([x.values, y.values], axis=1, out=points)


def _names(block: Dense, letter: str) -> Names:
    unnamed = (letter,) if block.n_columns == 1 else component_names(block.n_columns, letter)
    return block.columns or unnamed


def _checked_noise(noise: Any, width: int) -> Array:
    if noise is None:
        return np.ones(width)
    units = np.array(fetched(noise), FLOAT64)
    if units.shape != (width,) or not (np.isfinite(units) & (units > 0)).all():
        raise ValueError(f"noise needs {width} positive numbers: one for each column of x, then y")
    return units

"""The result of a kernel PCA."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from eckart.arrays import FLOAT64, Array, slices
from eckart.checks import check_choice, check_not_negative
from eckart.files.atomic import PathLike
from eckart.names import Names, component_names
from eckart.results.decomposition import or_one_row, scaling_words, solver_notes, variance_grid
from eckart.results.model import Model
from eckart.results.projection import open_matching, open_scores
from eckart.results.result import Result, Summary, check_floats, check_positive
from eckart.sources.block import Block, scattered
from eckart.variants.kernel.functions import KERNELS, Kernel, Matrix
from eckart.variants.kernel.matrix import map_strips
from eckart.variants.kernel.preimages import Preimages
from eckart.variants.loaded import check_filler

if TYPE_CHECKING:
    from eckart.present.plots.variants import KernelPlots

# Pre-images are learned from no more support rows than this.
PREIMAGE_ROWS = 4000
# New rows meet this many support points at a time.
BAND = 512


@dataclass(frozen=True, eq=False, repr=False)
class KernelModel(Result):
    """k principal components in a kernel's feature space.

    Attributes:
        eigenvalues: (k,) the variance of the scores on each, descending.
        explained: (k,) their shares of the variance in feature space.
        support: the points that new rows are compared with: the training rows or the landmarks,
            less `origin`. None for a precomputed kernel.
        coefficients, bias: scores are kernel(rows, support) @ coefficients - bias.
        mean, scale: (p,) with `scaled`, the kernel sees (row - mean) / scale.
        filler: the linear model that fills missing cells, if the data had any.
        solver: which route ran.
    """

    kind: ClassVar[str] = "kernel"

    eigenvalues: Array
    explained: Array
    support: Array | None
    coefficients: Array
    bias: Array
    kernel: str
    gamma: float
    degree: float
    coef0: float
    origin: Array
    function: Matrix | None
    mean: Array
    scale: Array
    scaled: bool
    columns: Names | None
    n_rows: int
    single_precision: bool
    missing: str
    filler: Model | None
    solver: str
    converged: bool

    @property
    def cumulative(self) -> Array:
        return np.minimum(np.cumsum(self.explained), 1.0)

    @cached_property
    def names(self) -> tuple[str, ...]:
        """PC1, PC2, ...: the headings of the scores."""
        return component_names(len(self.eigenvalues))

    @property
    def plot(self) -> "KernelPlots":
        from eckart.present.plots.variants import KernelPlots

        return KernelPlots(self)

    @or_one_row
    def transform(self, data: Any) -> Any:
        """The scores of any kind of data, in the same kind of container and with its labels.

        With a precomputed kernel, each row holds a new row's kernel with every training row.
        """
        return open_matching(data, self.columns, len(self.mean)).map_rows(
            self.scores_of, self.names
        )

    @or_one_row
    def inverse_transform(self, scores: Any) -> Any:
        """Pre-images: the rows that are expected to have these scores."""
        preimages = self._preimages

        def rows(block: Block) -> Any:
            block.check_cells(allow_missing=self.missing != "refuse")
            found = preimages(block.to_numpy().astype(FLOAT64)) + self.origin
            return self._like(block, found * self.scale + self.mean if self.scaled else found)

        return open_scores(scores, self.names).map_rows(rows, self.columns)

    def scores_of(self, block: Block) -> Any:
        """`transform` of one block of rows, a strip of the kernel matrix at a time."""
        block.check_cells(allow_missing=self.missing != "refuse")
        scores = [np.empty((0, len(self.bias)))]
        for part in block.parts(block.n_columns):
            rows = part.to_numpy() if self.filler is None else self.filler.fill(part.to_numpy())
            rows = (rows - self.mean) / self.scale if self.scaled else rows
            scores.append(self._scores(self._kernel.points(rows)))
        return self._like(block, np.concatenate(scores))

    def save(self, path: PathLike) -> None:
        if self.function is not None:
            raise ValueError(
                "a model file holds no code, so one with a callable kernel cannot be saved: "
                'fit with a named kernel, or with kernel="precomputed"'
            )
        super().save(path)

    def summary(self) -> Summary:
        parameters = {"gamma": self.gamma, "degree": self.degree, "coef0": self.coef0}
        used = {"rbf": 1, "laplacian": 1, "sigmoid": 2, "poly": 3}.get(self.kernel, 0)
        settings = [
            f"{name} {parameters[name]:.4g}" for name in ("gamma", "coef0", "degree")[:used]
        ]
        title = (
            f"Kernel PCA ({', '.join([self.kernel, *settings, scaling_words(self.scaled)])}): "
            f"{self.n_rows:,} rows, {len(self.mean):,} columns, {len(self.names):,} kept"
        )
        grid = variance_grid(
            "Variance in feature space", self.names, self.eigenvalues, self.explained
        )
        return Summary(title, [grid], solver_notes(self.solver, self.converged))

    def check_loaded(self) -> None:
        check_choice("kernel", self.kernel, KERNELS)
        check_choice("function", self.function, (None,))
        check_choice("support", self.support is None, (self.kernel == "precomputed",))
        for parameter in self.gamma, self.degree, abs(self.coef0):
            check_not_negative("a parameter", parameter)
        (m, k), p = (
            self.coefficients.shape,
            len(self.mean if self.columns is None else self.columns),
        )
        check_floats(
            (self.coefficients, (p if self.support is None else m, k)),
            *(() if self.support is None else [(self.support, (m, p))]),
            *((array, (k,)) for array in (self.eigenvalues, self.explained, self.bias)),
            *((array, (p,)) for array in (self.mean, self.scale, self.origin)),
        )
        check_positive(self.scale)
        if self.support is not None:
            check_filler(self.filler, self.missing, p)

    @cached_property
    def _kernel(self) -> Kernel:
        return Kernel(self.kernel, self.gamma, self.degree, self.coef0, self.origin, self.function)

    @cached_property
    def _bands(self) -> list[tuple[Callable[[Array], Array], Array]]:
        """The kernel against each run of support points, and that run's coefficients."""
        if self.support is None:
            return [(np.asarray, self.coefficients)]
        runs = slices(0, len(self.support), BAND)
        return [(self._kernel.against(self.support[run]), self.coefficients[run]) for run in runs]

    def _scores(self, points: Array) -> Array:
        bands = self._bands

        def expand(strip: Array) -> Array:
            return sum((kernel(strip) @ weights for kernel, weights in bands), -self.bias)

        # Long rows need a taller strip, to repay BLAS's packing of each band.
        taller = min(1 + points.shape[1] // 128, 4)
        return map_strips(expand, points, min(len(self.coefficients), BAND) // taller)

    @cached_property
    def _preimages(self) -> Callable[[Array], Array]:
        support = self.support
        if support is None:
            raise ValueError("a precomputed kernel has no rows to go back to, so no pre-images")
        if self.kernel == "linear":
            return partial(np.dot, b=support)
        if len(support) > PREIMAGE_ROWS:
            support = support[scattered(len(support), PREIMAGE_ROWS)]
        return Preimages(self._scores(support), support)

    def _like(self, block: Block, values: Array) -> Any:
        return block.like(values.astype(block.dtype) if self.single_precision else values)

"""The result of a kernel PCA."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

import numpy as np

from eckart.arrays import FLOAT64, Array, slices
from eckart.checks import check_choice, check_not_negative
from eckart.files.atomic import PathLike
from eckart.messages import argument
from eckart.results.decomposition import scaling_words, variance_grid
from eckart.results.projection import Projection
from eckart.results.result import Summary
from eckart.schema import record
from eckart.sources.block import Block, scattered
from eckart.variants.kernel.functions import KERNELS, Kernel, Matrix
from eckart.variants.kernel.matrix import map_strips
from eckart.variants.kernel.preimages import Preimages
from eckart.variants.results import NonlinearVariant, map_standardised

if TYPE_CHECKING:
    from eckart.present.plots.components import ScorePlots

# Pre-images are learned from no more support rows than this.
PREIMAGE_ROWS = 4000
# New rows meet this many support points at a time.
BAND = 512


@record
class KernelModel(NonlinearVariant):
    """k principal components in a kernel's feature space. `kernel_pca` returns it.

    Attributes:
        eigenvalues: (k,) the variance of the scores on each, descending.
        explained: (k,) their shares of the variance in feature space.
        support: the points that new rows are compared with: the training rows or the landmarks,
            less `origin`. None for a precomputed kernel.
        coefficients: scores are kernel(rows, support) @ coefficients - bias.
        gamma: the kernel's coefficient, as it was used.
        scale: (p,) with `scaled`, the kernel sees (row - mean) / scale.

    Examples:
        >>> model = eckart.kernel_pca("examples/wine.csv", 2, scale=True)
        >>> round(1 / model.gamma)  # the total variance of 13 standardised columns
        13
        >>> model.inverse_transform([0.0, 0.0]).shape
        (13,)
    """

    kind: ClassVar[str] = "kernel"

    eigenvalues: Annotated[Array, "k"]
    support: Annotated[Array | None, "m p"]
    coefficients: Annotated[Array, "m k"]
    bias: Annotated[Array, "k"]
    kernel: str
    gamma: float
    degree: float
    coef0: float
    origin: Annotated[Array, "p"]
    function: Matrix | None
    single_precision: bool

    @property
    def plot(self) -> "ScorePlots":
        from eckart.present.plots.variants import CurvedPlots

        return CurvedPlots(self._shown, self.transform)

    def scores_of(self, block: Block) -> Any:
        """With a precomputed kernel, a row holds a new row's kernel with every training row."""
        points = self._kernel.points
        scores = map_standardised(lambda rows: self._scores(points(rows)), self._projection, block)
        return self._like(block, scores)

    def rows_of(self, scores: Block) -> Any:
        """Pre-images: the rows that are expected to have these scores."""
        scores.check_cells(allow_missing=self.missing != "refuse")
        found = self._preimages(scores.to_numpy().astype(FLOAT64)) + self.origin
        return self._like(scores, self._projection.restored(found))

    def save(self, path: PathLike) -> None:
        if self.function is not None:
            raise ValueError(
                "a model file holds no code, so one with a callable kernel cannot be saved: "
                'fit with a named kernel, or with kernel="precomputed"'
            )
        super().save(path)

    def summary(self) -> Summary:
        scaling = scaling_words(self.scaled, self.scaled_by)
        parameters = {"gamma": self.gamma, "degree": self.degree, "coef0": self.coef0}
        used = {"rbf": 1, "laplacian": 1, "sigmoid": 2, "poly": 3}.get(self.kernel, 0)
        settings = [
            f"{name} {parameters[name]:.4g}" for name in ("gamma", "coef0", "degree")[:used]
        ]
        title = (
            f"Kernel PCA ({', '.join([self.kernel, *settings, scaling])}): "
            f"{self.n_rows:,} rows, {len(self.mean):,} columns, {self.k:,} kept"
        )
        grid = variance_grid(
            "Variance in feature space", self.names, self.eigenvalues, self.explained
        )
        return Summary(title, [grid], self._closing_notes())

    def check_loaded(self) -> None:
        check_choice("kernel", self.kernel, KERNELS)
        check_choice("support", self.support is None, (self.kernel == "precomputed",))
        for parameter in self.gamma, self.degree, abs(self.coef0):
            check_not_negative("a parameter", parameter)
        if self.support is None and len(self.coefficients) != len(self.mean):
            raise ValueError("a precomputed kernel needs coefficients for each of its columns")

    @cached_property
    def _projection(self) -> Projection:
        if self.scaled:
            return self._standardising(self.mean, self.scale)
        return self._standardising(np.zeros(len(self.mean)), None)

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

    def _held_points(self) -> tuple[Array, None]:
        if self.support is None or self.kernel in ("linear", "cosine"):
            raise ValueError(
                f"this fit of a {self.kernel} kernel holds no rows to estimate missing cells from: "
                f"pass {argument('missing', 'drop')}"
            )
        return replace(self._projection, steps=()).restored(self.support + self.origin), None

    def _like(self, block: Block, values: Array) -> Any:
        return block.like(values.astype(block.dtype) if self.single_precision else values)

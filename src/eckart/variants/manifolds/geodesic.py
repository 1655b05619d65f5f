"""Principal geodesic analysis (Fletcher, Lu, Pizer and Joshi): PCA in the tangent space."""

from functools import partial
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

import numpy as np

from eckart.arrays import FLOAT64, Array
from eckart.checks import check_k, warn_unconverged
from eckart.decompose import K, pca
from eckart.files.atomic import PathLike
from eckart.messages import argument, listed
from eckart.results.decomposition import OnModel, variance_grid
from eckart.results.model import Model
from eckart.results.result import Summary
from eckart.scatter import degrees_of_freedom
from eckart.schema import record
from eckart.system.blas import single_threaded_blas
from eckart.variants.manifolds.frechet import frechet_mean, in_blocks, over_blocks
from eckart.variants.manifolds.manifold import Manifold, refuse
from eckart.variants.manifolds.matrices import PositiveDefinite, Rotations
from eckart.variants.manifolds.spheres import Shapes, Sphere
from eckart.variants.stacks import StackVariant, check_finite, read_stack, require_copies

if TYPE_CHECKING:
    from eckart.present.plots.geodesic import GeodesicPlots

MANIFOLDS: dict[str, Manifold] = {
    "sphere": Sphere(),
    "spd": PositiveDefinite(),
    "rotations": Rotations(),
    "shapes": Shapes(),
}


@record
class GeodesicModel(StackVariant, OnModel):  # type: ignore[override]
    """The mean of points on a manifold, and the k directions in which they spread most from it.

    `geodesic_pca` returns it.

    Attributes:
        manifold: its name, or the `Manifold` that was given.
        mean: the Fréchet mean, a point of the manifold.
        variance: the mean squared distance from it.
        model: the PCA of the points' tangent vectors at the mean, in the manifold's tangent
            coordinates. Its eigenvalues are in squared distance on the manifold.

    Examples:
        >>> angles = np.radians([350, 0, 10, 20])
        >>> headings = np.column_stack([np.cos(angles), np.sin(angles)])
        >>> model = eckart.geodesic_pca(headings, manifold="sphere")
        >>> np.degrees(abs(model.transform(headings)[:, 0])).round().tolist()
        [15.0, 5.0, 5.0, 15.0]
    """

    kind: ClassVar[str] = "geodesic"

    manifold: str | Manifold
    mean: Annotated[Array, "..."]
    variance: float
    model: Model

    @property
    def plot(self) -> "GeodesicPlots":
        from eckart.present.plots.geodesic import GeodesicPlots

        return GeodesicPlots(
            self._shown,
            self.transform,
            deviations=self.model.deviations,
            inverse_transform=self.inverse_transform,
            are_outlines=self.manifold == "shapes",
        )

    def save(self, path: PathLike) -> None:
        if not isinstance(self.manifold, str):
            raise ValueError(
                "a model file holds no code, so one with a manifold of your own cannot be saved: "
                "save its `model`, and its `mean` with numpy.save"
            )
        super().save(path)

    def summary(self) -> Summary:
        name = self.manifold if isinstance(self.manifold, str) else type(self.manifold).__name__
        title = (
            f"Principal geodesic analysis ({name}): {self.n_rows:,} points of shape "
            f"{' x '.join(map(str, self.mean.shape))}, {self.k:,} kept"
        )
        grid = variance_grid(
            "Variance in the tangent space", self.names, self.eigenvalues, self.explained
        )
        spread = f"Mean squared distance from the Fréchet mean: {self.variance:.6g}."
        return Summary(title, [grid], [spread, *self._closing_notes()])

    def check_loaded(self) -> None:
        space = _manifold(self.manifold)
        space.dimension(self.mean.shape)
        origin = space.log(self.mean, _checked(space, self.mean[None]))[0]
        if self.model.mean.shape != origin.shape:
            raise ValueError("a model that does not fit the tangent space")
        super().check_loaded()

    @property
    def _sample_shape(self) -> tuple[int, ...]:
        return self.mean.shape

    def _scores_of(self, samples: Array) -> Array:
        space = _manifold(self.manifold)

        def scored(block: Array) -> Array:
            return space.scores(self.mean, _checked(space, block), self.components)

        if not len(samples):
            return np.empty((0, self.k))
        return np.concatenate(over_blocks(scored, in_blocks(space, samples)))

    def _samples_of(self, scores: Array) -> Array:
        check_finite(scores, "correct it, or leave that row of scores out")
        if not len(scores):
            return np.empty((0, *self.mean.shape))
        space = _manifold(self.manifold)
        blocks = in_blocks(space, scores @ self.components)
        return np.concatenate(over_blocks(partial(space.exp, self.mean), blocks))


def geodesic_pca(points: Any, k: K = None, *, manifold: str | Manifold) -> GeodesicModel:
    """The Fréchet mean of points on a manifold, and their principal components around it.

    Args:
        points: (n, ...) as the manifold needs them. They are never changed.
        k: a count, a share, a rule or None, as for `pca`.
        manifold: "sphere" for unit vectors (n, d); "spd" for symmetric positive definite matrices
            (n, d, d); "rotations" for matrices (n, 3, 3); "shapes" for raw planar landmarks
            (n, m, 2); or a `Manifold` of your own.

    Examples:
        >>> angles = np.radians([350, 0, 10, 20])
        >>> headings = np.column_stack([np.cos(angles), np.sin(angles)])
        >>> model = eckart.geodesic_pca(headings, manifold="sphere")
        >>> round(np.degrees(np.arctan2(model.mean[1], model.mean[0])))
        5
    """
    space, count = _manifold(manifold), check_k(k)
    stack, columns = read_stack(points, "points")
    dimension = space.dimension(stack.shape[1:])
    degrees_of_freedom(len(stack), 1)
    if dimension is not None and isinstance(count, int) and count > dimension:
        raise ValueError(f"{argument('k')} is {k}, but this manifold has {dimension} dimensions")
    require_copies(stack, 4)
    with single_threaded_blas():
        blocks = over_blocks(lambda block: _checked(space, block), in_blocks(space, stack))
        mean = frechet_mean(space, blocks)
    if not mean.converged:
        warn_unconverged("the Fréchet mean", f"in {mean.steps} steps")
    most = min(len(stack), dimension or mean.vectors.shape[1])
    # The tangent vectors add up to zero at the mean, so they need no centring.
    tangent = pca(mean.vectors, count or most, center=False)
    return GeodesicModel(
        manifold=manifold,
        mean=mean.point,
        variance=tangent.total_deviation**2 * (1 - 1 / len(stack)),
        model=tangent.truncate(most) if tangent.k > most else tangent,
        columns=columns,
        solver=f"the mean in {mean.steps} steps, then {tangent.solver}",
        converged=mean.converged,
    )


def _manifold(manifold: Any) -> Manifold:
    if isinstance(manifold, Manifold):
        return manifold
    if isinstance(manifold, str) and manifold in MANIFOLDS:
        return MANIFOLDS[manifold]
    raise ValueError(
        f"{argument('manifold')} cannot be {manifold!r}: choose from {listed([*MANIFOLDS])}, "
        "or pass an instance of your own subclass of Manifold"
    )


def _checked(space: Manifold, points: Array) -> Array:
    points = np.asarray(points, FLOAT64)
    with np.errstate(over="ignore", invalid="ignore"):
        if not np.isfinite(np.vdot(points, points)):
            finite = np.isfinite(points).reshape(len(points), -1).all(axis=1)
            refuse(~finite, "has a missing value (NaN) or an infinity: leave it out")
        return space.checked(points)

"""Proper orthogonal decomposition: PCA of simulation snapshots, with a mass matrix as metric."""

from typing import TYPE_CHECKING, Annotated, Any, ClassVar, NamedTuple

import numpy as np

from eckart.applications.vibration.mass import (
    centred,
    checked_mass,
    inner_products,
    not_definite,
    times_mass,
)
from eckart.arrays import EPS64, FLOAT64, Array
from eckart.checks import check_choice, check_k, check_switches, default_tol
from eckart.decompose import K, pca
from eckart.names import Names
from eckart.numerics.algebra import eigenpairs
from eckart.numerics.signs import SignRule, oriented
from eckart.results.decomposition import Decomposition, FromModel, OnModel, variance_grid
from eckart.results.model import Model
from eckart.results.projection import Inputs, Projection
from eckart.results.result import Summary
from eckart.results.servable import Servable
from eckart.scatter import degrees_of_freedom
from eckart.schema import record
from eckart.solvers.problem import count_for_share
from eckart.sources.block import Block
from eckart.sources.dense import Dense
from eckart.sources.errors import MissingCellError
from eckart.sources.opening import in_memory
from eckart.sources.tables import open_rows
from eckart.steps.step import Step
from eckart.system.threads import product

if TYPE_CHECKING:
    from eckart.present.plots.vibration import SnapshotPlots


@record
class ModalCoordinates(Step):
    """The step from snapshots to their coordinates along modes that are orthonormal in a mass M.

    Attributes:
        duals: the modes times M.
    """

    kind: ClassVar[str] = "modal coordinates"
    name: ClassVar[str] = "mass"

    mean: Annotated[Array, "p"]
    modes: Annotated[Array, "k p"]
    duals: Annotated[Array, "k p"]

    def apply(self, block: Block) -> Block:
        scores = Projection(self.duals, self.mean).scores(block)
        return block.with_values(in_memory(scores).values, None)

    def undo(self, rows: Array) -> Array:
        return Projection(self.modes, self.mean).rows(Dense(rows))

    def folded(self, matrix: Array, bias: Array) -> tuple[Array, Array]:
        matrix = self.duals.T @ matrix
        return matrix, bias - self.mean @ matrix


@record
class SnapshotModes(OnModel, Decomposition, Servable):
    """What `pod` gives: k modes of p degrees of freedom, orthonormal in a mass matrix M.

    `components @ M @ components.T` is the identity, and variances are in the norm of M.

    Attributes:
        model: the PCA of the snapshots. With a mass, its one step is `ModalCoordinates`.
        components: (k, p) the modes.
        eigenvalues: (k,) the variance along each.
        error: (k,) the estimated relative error of each eigenvalue.

    Examples:
        >>> masses = np.array([1.0, 2.0, 4.0])
        >>> modes = eckart.pod(np.random.default_rng(0).standard_normal((50, 3)), 2, mass=masses)
        >>> np.allclose(modes.components * masses @ modes.components.T, np.eye(2))
        True
    """

    kind: ClassVar[str] = "pod"

    model: Model

    error = FromModel[Array]()
    shrinkage = FromModel[Array]()
    inputs = FromModel[Inputs]()
    projection = FromModel[Projection]()

    @property
    def components(self) -> Array:  # type: ignore[override]
        return self.model.components if self._mass_step is None else self._mass_step.modes

    @property
    def duals(self) -> Array | None:
        """(k, p) the modes times M, which give a snapshot's coordinates; None without a mass."""
        return None if self._mass_step is None else self._mass_step.duals

    @property
    def mean(self) -> Array:
        return (self._mass_step or self.model).mean

    @property
    def columns(self) -> Names | None:  # type: ignore[override]
        return self.inputs.columns

    @property
    def plot(self) -> "SnapshotPlots":
        from eckart.present.plots.vibration import SnapshotPlots

        return SnapshotPlots(self.explained, self.components, self.names, self.columns)

    def scores_of(self, block: Block) -> Any:
        return self.model.scores_of(block)

    def rows_of(self, scores: Block) -> Any:
        return self.model.rows_of(scores)

    def quasiharmonic_frequencies(self, thermal_energy: float) -> Array:
        """(k,) the angular frequencies sqrt(kT / eigenvalue) of a system in thermal equilibrium.

        `thermal_energy` is kT, in the units of mass times length squared over time squared.
        """
        with np.errstate(divide="ignore"):
            return np.sqrt(thermal_energy) / self.model.deviations

    def summary(self) -> Summary:
        model = self.model
        k, p = self.components.shape
        return Summary(
            f"POD ({'centred' if model.centred else 'not centred'}, "
            f"{'no mass matrix' if self.duals is None else 'under a mass matrix'}): "
            f"{model.n_rows:,} snapshots, {p:,} degrees of freedom, {k:,} kept",
            [variance_grid("Variance", model.names, self.eigenvalues, self.explained)],
            [
                f"Estimated relative error of the eigenvalues: at most {self.error.max():.0e}.",
                f"Solver: {model.solver}.",
            ],
        )

    @property
    def _mass_step(self) -> ModalCoordinates | None:
        return next((step for step in self.model.steps if isinstance(step, ModalCoordinates)), None)


def pod(
    snapshots: Any, k: K = None, *, mass: Any = None, center: bool = True, sign: SignRule = "max"
) -> SnapshotModes:
    """The modes that hold the most of some snapshots' variance, in the norm of a mass matrix.

    Args:
        snapshots: (n, p) one state of p degrees of freedom in each row; any data that `pca` takes.
        k: None for all the modes, a count, or a share such as 0.999.
        mass: p masses or cell volumes, or a symmetric positive definite matrix, sparse or dense.
            A degree of freedom may have no mass at all.
        center: subtract the mean snapshot.
        sign: as for `pca`.

    Examples:
        >>> time = np.linspace(0, 20, 200)
        >>> motion = np.sin(np.outer(time, [1, 3])) @ [[1, 2, 1], [0.3, 0, -0.3]]
        >>> eckart.pod(motion, 2, mass=[1, 2, 1]).explained.round(2).tolist()
        [0.98, 0.02]
    """
    check_switches(center=center)
    check_choice("sign", sign, ("max", "sum"))
    try:
        if mass is None:
            return SnapshotModes(model=pca(snapshots, k, center=center, sign=sign))
        block = open_rows(snapshots).block
        spread = block.spread()
    except MissingCellError as gap:
        advice = "complete the snapshot, or leave it out"
        raise MissingCellError(gap.row, gap.column, gap.columns, advice) from None
    k, p = check_k(k), block.n_columns
    mass, diagonal = checked_mass(mass, p)
    degrees_of_freedom(block.n_rows, 1)
    mean = (spread.origin + spread.offset) * spread.units if center else np.zeros(p)
    rows, heavy = centred(block.values, mean, mass), diagonal > 0
    if heavy.all():
        modes, spectrum = _modes(rows, mass, k, center)
    else:
        own = mass[heavy] if mass.ndim == 1 else mass[heavy][:, heavy]
        found, spectrum = _modes(rows[:, heavy], own, k, center)
        modes = np.zeros((len(found), p))
        modes[:, heavy] = found
        # What has no mass follows the rest: regress it on the modal coordinates.
        modes[:, ~heavy] = np.linalg.lstsq(rows @ times_mass(mass, modes).T, rows[:, ~heavy])[0]
    modes, count = oriented(modes, sign, overwrite=True), len(modes)
    step = ModalCoordinates(
        mean=mean,
        modes=modes.astype(block.dtype, copy=False),
        duals=times_mass(mass, modes).astype(block.dtype, copy=False),
    )
    model = Model(
        **{name: getattr(spectrum, name) for name in _Spectrum._fields},
        components=np.eye(count, dtype=block.dtype),
        mean=np.zeros(count),
        scale=np.ones(count),
        std=spectrum.deviations,
        columns=None,
        n_rows=block.n_rows,
        weight=float(block.n_rows),
        ddof=1,
        centred=bool(center),
        scaled=False,
        whiten=False,
        missing="refuse",
        steps=(step,),
        input_columns=block.columns,
        n_inputs=p,
    )
    return SnapshotModes(model=model)


class _Spectrum(NamedTuple):
    """The fields of a `Model` that do not depend on its coordinates."""

    deviations: Array
    explained: Array
    unexplained: float
    error: Array
    solver: str


def _modes(rows: Array, mass: Any, k: K, center: bool) -> tuple[Array, Model | _Spectrum]:
    """The modes, and the PCA in coordinates where M is the identity that gave them.

    The rows may be overwritten.
    """
    if mass.ndim == 1:
        root = np.sqrt(mass)
        model = pca(Dense(np.multiply(rows, root, out=rows)), k, center=center)
        return model.components / root, model
    n, p = rows.shape
    if p > n and isinstance(k, int | float) and (found := _by_snapshots(rows, mass, k)):
        return found
    # In an orthonormal basis of the snapshots M is small, and nothing is squared.
    if p > n:
        basis, triangle = np.linalg.qr(rows.T)
        coordinates, metric = triangle.T, times_mass(mass, basis.T) @ basis
    else:
        basis, coordinates, metric = None, rows, times_mass(mass, np.eye(p))
    try:
        factor = np.linalg.cholesky(metric)
    except np.linalg.LinAlgError:
        raise not_definite() from None
    model = pca(coordinates @ factor, k, center=center)
    modes = np.linalg.solve(factor.T, model.components.T).T
    return modes if basis is None else modes @ basis.T, model


def _by_snapshots(rows: Array, mass: Any, k: int | float) -> tuple[Array, _Spectrum] | None:
    """Sirovich's method, or None where squaring would cost a wanted eigenvalue its digits."""
    values, vectors = eigenpairs(inner_products(mass, rows), len(rows))
    rounding = 16 * EPS64 * max(values[0], -values[-1])
    if values[-1] < -1e3 * rounding:
        raise not_definite()
    values = np.maximum(values, 0)
    shares = values / (values.sum() or 1)
    count = k if isinstance(k, int) else count_for_share(shares, k, FLOAT64)
    if count > len(values) or values[count - 1] * default_tol(FLOAT64) <= rounding:
        return None
    roots = np.sqrt(values[:count])
    return product(vectors[:count] / roots[:, None], rows), _Spectrum(
        deviations=roots / (len(rows) - 1) ** 0.5,
        explained=shares[:count],
        unexplained=float(shares[count:].sum()),
        error=rounding / values[:count],
        solver="method of snapshots: more columns than rows",
    )

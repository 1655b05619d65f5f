"""Proper orthogonal decomposition: PCA of simulation snapshots, with a mass matrix as metric."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np

from eckart.applications.advice import on_bad_cell
from eckart.applications.vibration.mass import (
    centred,
    checked_mass,
    inner_products,
    not_definite,
    times_mass,
)
from eckart.arrays import EPS64, FLOAT64, Array
from eckart.checks import check_choice, check_k, default_tol
from eckart.decompose import K, pca
from eckart.numerics.algebra import eigenpairs
from eckart.numerics.signs import SignRule, oriented
from eckart.results.decomposition import OnModel, variance_grid
from eckart.results.model import Model
from eckart.results.result import Summary, check_floats
from eckart.scatter import degrees_of_freedom
from eckart.solvers.problem import count_for_share
from eckart.sources.dense import Dense
from eckart.sources.tables import open_rows
from eckart.system.threads import product

if TYPE_CHECKING:
    from eckart.present.plots.vibration import SnapshotPlots


@dataclass(frozen=True, eq=False, repr=False)
class SnapshotModes(OnModel):
    """k modes of p degrees of freedom, orthonormal in a mass matrix M.

    `components @ M @ components.T` is the identity, and variances are in the norm of M.

    Attributes:
        model: the modes and their variances. Its components are not Euclidean unit vectors, so
            use this class's `transform`, not the model's.
        duals: (k, p) the modes times M, which give a snapshot's coordinates; None without a mass.
    """

    kind: ClassVar[str] = "pod"

    model: Model
    duals: Array | None

    @property
    def error(self) -> Array:
        """(k,) an estimated upper bound on each eigenvalue's relative error."""
        return self.model.error

    @property
    def mean(self) -> Array:
        return self.model.mean

    @property
    def plot(self) -> "SnapshotPlots":
        from eckart.present.plots.vibration import SnapshotPlots

        return SnapshotPlots(self)

    def transform(self, snapshots: Any) -> Any:
        """The modal coordinates of snapshots, in the same kind of container."""
        return self._analysis.transform(snapshots)

    def inverse_transform(self, coordinates: Any) -> Any:
        """The snapshots that have these modal coordinates."""
        return self.model.inverse_transform(coordinates)

    def quasiharmonic_frequencies(self, thermal_energy: float) -> Array:
        """(k,) the angular frequencies sqrt(kT / eigenvalue) of a system in thermal equilibrium.

        `thermal_energy` is kT, in the units of mass times length squared over time squared.
        """
        with np.errstate(divide="ignore"):
            return np.sqrt(thermal_energy) / self.model.deviations

    def summary(self) -> Summary:
        model = self.model
        k, p = model.components.shape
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

    def check_loaded(self) -> None:
        check_floats((self._analysis.components, self.model.components.shape))

    @cached_property
    def _analysis(self) -> Model:
        return self.model if self.duals is None else replace(self.model, components=self.duals)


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
    """
    check_choice("sign", sign, ("max", "sum"))
    with on_bad_cell("complete the snapshot, or leave it out"):
        if mass is None:
            return SnapshotModes(pca(snapshots, k, center=center, sign=sign), None)
        block = open_rows(snapshots).block
        spread = block.spread()
    n, p = block.n_rows, block.n_columns
    mass, diagonal = checked_mass(mass, p)
    freedom = degrees_of_freedom(n, 1)
    mean = (spread.origin + spread.offset) * spread.units * center
    rows, heavy = centred(block.values, mean, mass), diagonal > 0
    if heavy.all():
        modes, spectrum = _modes(rows, mass, check_k(k), center)
    else:
        own = mass[heavy] if mass.ndim == 1 else mass[heavy][:, heavy]
        found, spectrum = _modes(rows[:, heavy], own, check_k(k), center)
        modes = np.zeros((len(found), p))
        modes[:, heavy] = found
        # What has no mass follows the rest: regress it on the modal coordinates.
        modes[:, ~heavy] = np.linalg.lstsq(rows @ times_mass(mass, modes).T, rows[:, ~heavy])[0]
    modes = oriented(modes, sign, overwrite=True)
    model = Model(
        components=modes.astype(block.dtype, copy=False),
        deviations=spectrum.deviations,
        explained=spectrum.explained,
        unexplained=spectrum.unexplained,
        error=spectrum.error,
        mean=mean,
        scale=np.ones(p),
        std=np.sqrt(spread.squares / freedom) * spread.units,
        columns=block.columns,
        n_rows=n,
        weight=float(n),
        ddof=1,
        centred=bool(center),
        scaled=False,
        whiten=False,
        missing="refuse",
        solver=spectrum.solver,
    )
    return SnapshotModes(model, times_mass(mass, modes).astype(block.dtype, copy=False))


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
        roots / (len(rows) - 1) ** 0.5,
        shares[:count],
        float(shares[count:].sum()),
        rounding / values[:count],
        "method of snapshots: more columns than rows",
    )

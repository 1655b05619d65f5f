"""Proper orthogonal decomposition: PCA of simulation snapshots, with a mass matrix as metric."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from eckart.applications.advice import on_bad_cell
from eckart.decompose import K, pca
from eckart.model import Model, OnModel
from eckart.numerics.algebra import eigenpairs
from eckart.numerics.arrays import EPS64, FLOAT64, Array, slices
from eckart.numerics.signs import SignRule, signs
from eckart.numerics.threads import map_ranges, map_threads
from eckart.result import Summary, check_shapes
from eckart.solvers.checks import check_choice, check_k, default_tol
from eckart.solvers.problem import count_for_share
from eckart.sources.dense import Dense
from eckart.variants.tabular import rows_in_memory
from eckart.vocabulary import variance_grid

if TYPE_CHECKING:
    from eckart.present.plots.vibration import SnapshotPlots

BAND_ROWS = 32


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
        check_shapes((self._analysis.components, self.model.components.shape))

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
        block = rows_in_memory(snapshots)
        spread = block.spread()
    mass = _checked_mass(mass, block.n_columns)
    mean = (spread.origin + spread.offset) * spread.units * center
    n, p = block.n_rows, block.n_columns
    rows = np.empty((n, p))
    map_ranges(lambda share: np.subtract(block.values[share], mean, out=rows[share]), n, p)
    heavy = (mass if mass.ndim == 1 else mass.diagonal()) > 0
    if heavy.all():
        inner, modes = _modes(rows, mass, check_k(k), center)
    else:
        own = mass[heavy] if mass.ndim == 1 else mass[heavy][:, heavy]
        inner, found = _modes(rows[:, heavy], own, check_k(k), center)
        modes = np.zeros((len(found), len(heavy)))
        modes[:, heavy] = found
        # What has no mass follows the rest: regress it on the modal coordinates.
        modes[:, ~heavy] = np.linalg.lstsq(rows @ _times(mass, modes).T, rows[:, ~heavy])[0]
    modes = modes * signs(modes, sign)[:, None]
    model = replace(
        inner,
        components=modes,
        mean=mean,
        scale=np.ones(p),
        std=np.sqrt(spread.squares / (n - 1)) * spread.units,
        columns=block.columns,
    )
    return SnapshotModes(model, _times(mass, modes))


def _modes(rows: Array, mass: Any, k: K, center: bool) -> tuple[Model, Array]:
    """A PCA in coordinates where M is the identity, and its components in the rows' own."""
    if mass.ndim == 1:
        root = np.sqrt(mass)
        model = pca(Dense(rows * root), k, center=center)
        return model, model.components / root
    n, p = rows.shape
    if p > n and isinstance(k, int | float) and (found := _by_snapshots(rows, mass, k, center)):
        return found
    # In an orthonormal basis of the snapshots M is small, and nothing is squared.
    if p > n:
        basis, triangle = np.linalg.qr(rows.T)
        coordinates, metric = triangle.T, _times(mass, basis.T) @ basis
    else:
        basis, coordinates, metric = None, rows, _times(mass, np.eye(p))
    try:
        factor = np.linalg.cholesky(metric)
    except np.linalg.LinAlgError:
        raise _not_definite() from None
    model = pca(coordinates @ factor, k, center=center)
    modes = np.linalg.solve(factor.T, model.components.T).T
    return model, modes if basis is None else modes @ basis.T


def _by_snapshots(
    rows: Array, mass: Any, k: int | float, center: bool
) -> tuple[Model, Array] | None:
    """Sirovich's method, or None where squaring would cost a wanted eigenvalue its digits."""
    values, vectors = eigenpairs(_inner_products(mass, rows), len(rows))
    rounding = 16 * EPS64 * np.abs(values).max()
    if values[-1] < -1e3 * rounding:
        raise _not_definite()
    values = np.maximum(values, 0)
    count = k if isinstance(k, int) else count_for_share(values / (values.sum() or 1), k, FLOAT64)
    if count > len(values) or values[count - 1] * default_tol(FLOAT64) <= rounding:
        return None
    roots, shares = np.sqrt(values[:count, None]), values / values.sum()
    model = replace(
        pca((vectors[:count] * roots).T, center=center),
        explained=shares[:count],
        unexplained=float(shares[count:].sum()),
        error=rounding / values[:count],
        solver="method of snapshots: more columns than rows",
    )
    return model, (vectors[:count] / roots) @ rows


def _inner_products(mass: Any, rows: Array) -> Array:
    """rows @ M @ rows.T, of which only one triangle is computed, a band at a time."""
    gram, bands = np.zeros((len(rows), len(rows))), slices(0, len(rows), BAND_ROWS)

    def fill(band: slice) -> None:
        gram[band, : band.stop] = _times(mass, rows[band]) @ rows[: band.stop].T

    # Later bands are longer, so neighbours go to different threads.
    map_threads(fill, bands[::2] + bands[1::2])
    return np.tril(gram) + np.tril(gram, -1).T


def _times(mass: Any, rows: Array) -> Array:
    """rows @ M."""
    if isinstance(mass, np.ndarray):
        return rows * mass if mass.ndim == 1 else rows @ mass
    product = np.empty(rows.shape)

    def fill(share: slice) -> None:
        # SciPy transposes what it multiplies, which is quick only for a few rows at a time.
        for part in slices(share.start, share.stop, 8):
            product[part] = (mass @ rows[part].T).T

    map_ranges(fill, *rows.shape)
    return product


def _checked_mass(mass: Any, p: int) -> Any:
    """The mass as a float64 vector, array or CSR array."""
    if hasattr(mass, "tocsr"):
        from scipy.sparse import csr_array

        from eckart.numerics.sparse_indices import checked_sparse

        mass = csr_array(checked_sparse(mass), dtype=FLOAT64, copy=True)
    else:
        mass = np.asarray(mass, FLOAT64)
    if mass.shape not in ((p,), (p, p)):
        raise ValueError(
            f"the mass has shape {mass.shape}, and each snapshot (row) has {p} degrees of freedom: "
            f"give {p} masses, repeating a particle's for each coordinate, or a {p} x {p} matrix"
        )
    largest = abs(mass).max()
    diagonal = mass if mass.ndim == 1 else mass.diagonal()
    if not 0 < largest < np.inf or diagonal.min() < 0:
        raise ValueError("masses must be finite, none negative and not all zero: correct them")
    if mass.ndim == 1 or (mass != 0).sum() == np.count_nonzero(diagonal):
        return diagonal
    if abs(mass - mass.T).max() > 1e-6 * largest:
        raise ValueError("the mass matrix is not symmetric: pass all of it, not one triangle")
    if (abs(mass) @ (diagonal == 0)).any():
        raise _not_definite()
    return (mass + mass.T) / 2


def _not_definite() -> ValueError:
    return ValueError("the mass matrix is not positive definite: check how it was assembled")

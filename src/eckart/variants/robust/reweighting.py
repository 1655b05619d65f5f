"""From a clean majority to all the regular rows: fit, take in the rows that agree, fit again."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from eckart.arrays import EPS64, Array, epsilon
from eckart.decompose import Options, fit
from eckart.numerics.algebra import cholesky_rows, eigenpairs
from eckart.numerics.gram import cross_products
from eckart.results.model import Model
from eckart.results.projection import Projection
from eckart.sources.dense import Dense
from eckart.system.threads import map_ranges
from eckart.variants.robust.outlyingness import smallest
from eckart.variants.vectors import directions, lengths_of

# The regular rows grow within strict cutoffs, through which no cluster can creep in. Generous
# ones then bring back the tails, which a precise fit needs.
STRICT, GENEROUS = 0.975, 0.999
MOST_ROUNDS = 60
# A round that adds no more than this share of the rows is the last.
LAST_ROUND_SHARE = 0.002
FOLDS = 5
# The tolerance of a fit that only sorts the rows.
ROUGH_TOL = 1e-6
# With this many rows for each column, a fit hardly leans towards its own rows.
AMPLE_ROWS = 50


class SubsetFit(NamedTuple):
    """A model of some chosen rows, and the two distances of every row from it.

    Attributes:
        typical: the mean and deviation of a regular row's orthogonal distance to the power 2/3,
            which is nearly normal (Wilson and Hilferty).
    """

    model: Model
    score: Array
    orthogonal: Array
    typical: tuple[float, float]

    def cutoffs(self, confidence: float) -> tuple[float, float]:
        """What a new regular row's two distances each stay within, at this confidence."""
        from scipy.special import fdtri, stdtrit

        m, k = self.model.weight, int(np.count_nonzero(_live_axes(self.model))) or 1
        free = max(m - k, 1)
        hotelling = k * (m * m - 1) / (m * free) * fdtri(k, free, confidence)
        mean, deviation = self.typical
        orthogonal = float(mean + deviation * (1 + 1 / m) ** 0.5 * stdtrit(free, confidence)) ** 1.5
        return float(hotelling) ** 0.5, max(orthogonal, _rounding(self.model))

    def of(self, rows: Array) -> "SubsetFit":
        """The same model and cutoffs, with the distances of other rows."""
        return SubsetFit(self.model, *distances(self.model, rows), self.typical)


class Refitter(NamedTuple):
    """Makes fits to chosen rows.

    Attributes:
        coverage: the least share of the rows that a fit uses.
        spreads: the scale of any column that is constant in the chosen rows.
    """

    options: Options
    coverage: float
    spreads: Array

    def majority(self, n_rows: int) -> int:
        """The fewest rows that a fit uses: more than half, by half the number of components."""
        k = self.options.k if isinstance(self.options.k, int) else 1
        return min(n_rows, max(int(self.coverage * n_rows), (n_rows + k + 2) // 2))

    def regular(self, found: SubsetFit, confidence: float) -> Array:
        """A mask of the rows within both cutoffs, or of the nearest majority if those are fewer."""
        score_cutoff, orthogonal_cutoff = found.cutoffs(confidence)
        with np.errstate(over="ignore"):
            excess = np.maximum(found.score / score_cutoff, found.orthogonal / orthogonal_cutoff)
        least, within = self.majority(len(excess)), excess <= 1
        return within if within.sum() >= least else smallest(excess, least)

    def compact(self, rows: Array, centred: Array) -> Array:
        """Wide rows turned into no more columns than there are rows, with the same distances.

        `centred` are the same rows less their medians, which become the origin.
        """
        if rows.shape[1] < 2 * len(rows) or self.options.scale is not False or np.isnan(rows).any():
            return rows
        # At unit length each row keeps its digits, however far out the others lie.
        unit = directions(centred)
        cosines = cross_products(unit.T, np.zeros(len(rows)), "float64").gram
        lengths, root = np.vecdot(centred, unit), cholesky_rows(cosines)
        if root is None or not len(root):
            squares, axes = eigenpairs(cosines, len(rows))
            root = axes * np.sqrt(np.maximum(squares, 0))[:, None]
        return np.multiply(lengths[:, None], root.T, order="C")

    def grown(self, rows: Array, chosen: Array) -> tuple[Array, bool]:
        """The strictly regular rows, found from the chosen ones, and whether that converged."""
        slack = LAST_ROUND_SHARE * len(rows)
        for round_number in range(MOST_ROUNDS):
            before, chosen = chosen, self.regular(self.fit(rows, chosen, STRICT), STRICT)
            # The first rounds may exchange rows without adding any.
            moved = chosen.sum() - before.sum() if round_number > 2 else (chosen != before).sum()
            if moved <= slack:
                return chosen, True
        return chosen, False

    def fit(
        self, rows: Array, chosen: Array, confidence: float, trial: Array | None = None
    ) -> SubsetFit:
        """The fit to rows that were chosen at this confidence.

        With few rows or many columns, a fit's own rows lie far closer to it than others, and by
        their measure no other is regular. So, given `trial`, the typical distance is found by
        cross-validation on that: the rows themselves, or `compact(rows)`.
        """
        own = rows if chosen.all() else rows[chosen]
        # Regular rows past a cutoff are absent, but no more of them than are absent at all.
        retained = max(confidence, len(own) / len(rows))
        model = _consistency_corrected(self._model(own, self.options), retained)
        score, orthogonal = distances(model, rows)
        usual = orthogonal[chosen]
        if trial is not None and FOLDS <= len(own) < AMPLE_ROWS * rows.shape[1]:
            usual = self._held_out(trial[chosen][np.argsort(usual)], len(model.components))
        return SubsetFit(model, score, orthogonal, _normal_moments(np.cbrt(usual) ** 2, retained))

    def _model(self, rows: Array, options: Options) -> Model:
        model = fit(Dense(rows), options)[0]
        if not model.scaled:
            return model
        return replace(model, scale=np.where(model.std > 0, model.scale, self.spreads))

    def _held_out(self, rows: Array, k: int) -> Array:
        """The rows come sorted by distance, so the folds are alike and ignore the data's order."""
        folds = np.arange(len(rows)) % FOLDS
        options = self.options._replace(k=min(k, int(np.count_nonzero(folds))), tol=ROUGH_TOL)
        models = (self._model(rows[folds != fold], options) for fold in range(FOLDS))
        return np.concatenate([distances(m, rows[folds == i])[1] for i, m in enumerate(models)])


def distances(model: Model, rows: Array) -> tuple[Array, Array]:
    """Each row's distance within the components' subspace, in deviations, and from it.

    The rows have been through any steps.
    A component without variance spans nothing, so any score on it counts towards the latter.
    """
    live, unit = _live_axes(model), model.total_deviation or 1.0
    axes, scale = model.components[live], model.scale * unit
    fill = model.projection.fill if model.missing == "fit" else None
    projection = Projection(axes, model.mean, scale=scale, missing=model.missing, fill=fill)
    with np.errstate(over="ignore", invalid="ignore"):
        parts = map_ranges(lambda share: projection.distances(Dense(rows[share])), *rows.shape)
        scores, squares = (np.concatenate(side) for side in zip(*parts, strict=True))
        scores *= unit / model.deviations[live]
        return lengths_of(scores), np.sqrt(squares) * unit


def _live_axes(model: Model) -> Array:
    return model.deviations > _rounding(model)


def _rounding(model: Model) -> float:
    """The distance that rounding alone can put between a row and the subspace that holds it."""
    eps = epsilon(model.components.dtype)
    offset = np.hypot.reduce(model.mean / model.scale * (model.std > 0))
    return float(eps * offset + max(64 * eps, 1e4 * EPS64) * model.total_deviation) or 1e-300


def _consistency_corrected(model: Model, retained: float) -> Model:
    """The model of a normal cloud, from that of the share of it which is nearest the centre."""
    from scipy.special import chdtr, chdtri

    if retained == 1:
        return model
    k = len(model.components)
    factor = float(retained / chdtr(k + 2, chdtri(k, 1 - retained)))
    total = factor * float(model.explained.sum()) + model.unexplained or 1.0
    return replace(
        model,
        deviations=model.deviations * factor**0.5,
        explained=model.explained * (factor / total),
        unexplained=model.unexplained / total,
    )


def _normal_moments(values: Array, retained: float) -> tuple[float, float]:
    """The mean and deviation of a normal variable, from the lowest share of its values."""
    from scipy.special import ndtri

    edge = ndtri(min(retained, 1 - 1e-12))
    lost = np.exp(-edge * edge / 2) / (2 * np.pi) ** 0.5 / retained
    deviation = values.std(ddof=1) / (1 - lost * (edge + lost)) ** 0.5
    return float(values.mean() + lost * deviation), float(deviation)

"""One fit of the table, in the same terms whichever method made it."""

from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

import eckart
from eckart.arrays import Array
from eckart.files.table import Table
from eckart.interpret.analysis.statistics import Statistics
from eckart.interpret.analysis.supplementary import place_variables
from eckart.interpret.fitting import ratio
from eckart.names import Names
from eckart.present.explore.dataset import Dataset
from eckart.present.explore.state import METHODS, Settings
from eckart.present.views.analysis import AnalysisViews
from eckart.present.views.components import Components
from eckart.schema import record
from eckart.sources.tables import Rows

# This many components can be drawn, however few are kept.
DRAWABLE = 8
# A kernel of more rows than this goes through landmarks.
MOST_EXACT_ROWS, LANDMARKS = 5000, 500
# This many rows settle which way a component points.
COMPARED_ROWS = 2000


class Call(NamedTuple):
    """`eckart.function(table, k, **arguments)`."""

    function: str
    k: Any
    arguments: dict[str, Any]

    def on(self, table: Any, **more: Any) -> Any:
        return getattr(eckart, self.function)(table, self.k, **self.arguments, **more)


@record
class Fitted:
    """n rows and p variables on m components, which take in the k that are kept.

    Attributes:
        result: what `call` returned, which is what the user takes away.
        analysis: the plain analysis with the same settings. For "pca", it is the result.
        scores: (n, m) of all the rows, left out or not; NaN for one that was dropped.
        weights: (p, m) what standardised rows are multiplied by; None for a kernel.
        directions: (m,) -1 where an axis is drawn reversed, to match the fit before.
    """

    data: Dataset
    settings: Settings
    call: Call
    result: Any
    analysis: Statistics
    components: Components
    scores: Array
    weights: Array | None
    directions: Array

    @cached_property
    def is_left_out(self) -> Array:
        mask = np.zeros(self.data.n_rows, bool)
        mask[list(self.settings.rows_out)] = True
        return mask

    @cached_property
    def is_fitted(self) -> Array:
        assert self.analysis.selection is not None
        return self.analysis.selection.active

    @property
    def variables(self) -> Names:
        return self.analysis.columns

    @property
    def stepped(self) -> Rows:
        """All the rows after the steps, over the `variables`."""
        return _stepped(self.analysis)

    def following(self, before: "Fitted | None") -> "Fitted":
        """With each axis pointing as the most alike of the earlier fit's did.

        Only the drawing is reversed. The numbers keep their signs, and so stay those of `call`.
        """
        if before is None or before.data.n_rows != self.data.n_rows:
            return self
        common = self.is_fitted & before.is_fitted
        rows = np.flatnonzero(common)[:: np.count_nonzero(common) // COMPARED_ROWS + 1]
        if len(rows) < 2:
            return self
        old, new = before.scores[rows] * before.directions, self.scores[rows]
        old, new = (x - x.mean(axis=0) for x in (old, new))
        likeness = ratio(new.T @ old, np.linalg.norm(old, axis=0))
        closest = likeness[range(len(likeness)), np.abs(likeness).argmax(axis=1)]
        return replace(self, directions=np.where(closest < 0, -1, 1))


def fit(data: Dataset, settings: Settings) -> Fitted:
    table = data.without(settings.variables_out)
    shared: dict[str, Any] = {"scale": settings.scale, "missing": settings.missing}
    if settings.steps:
        shared["steps"] = list(settings.steps)
    call = Call(METHODS["pca"], settings.k, shared)
    if settings.method == "pca" and settings.rotation:
        call = call._replace(arguments=shared | {"rotation": settings.rotation})
    weights: Array | None
    analysis = result = call.on(table, supplementary_rows=settings.rows_out, **data.arguments)
    if settings.method == "pca":
        components, scores, weights = _plain_axes(analysis)
    else:
        if own := [name for name in ("weights", "categorical") if name in data.arguments]:
            raise ValueError(f"the analysis has {own[0]}, which only the plain method takes here")
        call = _variant_call(analysis, settings, shared)
        # In the precision that `read_table` gives, so that the printed Python does the same.
        values = table.values.astype(table.dtype, copy=False) if data.file else table.values
        kept = np.delete(values, settings.rows_out, axis=0)
        names: Any = table.names
        result = call.on(Table(kept, names))
        scores = np.asarray(result.transform(Table(values, names)), float)
        components, weights = _variant_axes(result, scores, analysis)
    return Fitted(
        data=data,
        settings=settings,
        call=call,
        result=result,
        analysis=analysis,
        components=components,
        scores=scores,
        weights=weights,
        directions=np.ones(scores.shape[1], int),
    )


def _plain_axes(analysis: Statistics) -> tuple[Components, Array, Array]:
    views, rotated = AnalysisViews(analysis), analysis.rotated
    if rotated is not None and rotated.scores is not None:
        return views.components(rotated=True), rotated.scores, rotated.score_coefficients
    larger = views.reaching(DRAWABLE)
    assert analysis.scores is not None
    assert larger.scores is not None
    # More components would estimate missing cells otherwise, and so move the kept scores.
    scores = np.hstack([analysis.scores, larger.scores[:, analysis.k :]])
    return views.components(drawn=larger.k), scores, larger.model.components.T


def _variant_call(analysis: Statistics, settings: Settings, shared: dict[str, Any]) -> Call:
    """A share or a rule keeps what it does in the plain analysis, but at least a plane."""
    k, own = analysis.k, dict[str, Any]()
    if not isinstance(settings.k, int):
        k = max(k, min(2, analysis.spectrum.k))
    if settings.method == "sparse" and settings.nonzeros:
        own["nonzeros"] = settings.nonzeros
    if settings.method == "kernel":
        own["kernel"] = settings.kernel
        if (analysis.model.n_rows or 0) > MOST_EXACT_ROWS:
            own["landmarks"] = LANDMARKS
    return Call(METHODS[settings.method], k, shared | own)


def _variant_axes(
    result: Any, scores: Array, analysis: Statistics
) -> tuple[Components, Array | None]:
    shown: Components = result.plot.components
    if shown.loadings is not None:
        return shown, result.components.T
    # Curved components have no loadings, but the variables still correlate with their scores.
    table = _stepped(analysis)
    columns = dict(zip(table.names, table.values.T, strict=True))
    found = place_variables(columns, scores, table.selection.row_weights).coordinates
    return replace(shown, loadings=found, correlations=found), None


def _stepped(analysis: Statistics) -> Rows:
    table = analysis.table_rows()
    assert table is not None
    return table

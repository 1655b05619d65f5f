"""The numbers of an analysis, which its summary, plots and report show."""

from collections.abc import Hashable, Mapping
from dataclasses import field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from eckart.arrays import Array
from eckart.checks import check_confidence, check_count
from eckart.interpret.analysis import bootstrap
from eckart.interpret.analysis.adequacy import ChiSquareTest, Kmo, adequacy, inadequate
from eckart.interpret.analysis.associations import Associations, associations
from eckart.interpret.analysis.bootstrap import Intervals, Sample
from eckart.interpret.analysis.contributions import Points, frozen, row_points, variable_points
from eckart.interpret.analysis.counts import CrossValidation, SuggestedCounts
from eckart.interpret.analysis.held import WITHOUT_CONTROL, Given, HeldRows
from eckart.interpret.analysis.mixed import Links, links_of
from eckart.interpret.analysis.outliers import RowPoints
from eckart.interpret.analysis.roles import Roles
from eckart.interpret.analysis.supplementary import (
    Groups,
    SupplementaryVariables,
    active_groups,
    place_groups,
    place_variables,
)
from eckart.interpret.coding import Coding
from eckart.interpret.fitting import correlation_of
from eckart.interpret.questionnaires.answers import Orders
from eckart.interpret.rotation import RotatedComponents, score_coefficients
from eckart.messages import Remark
from eckart.names import Names, column_names
from eckart.remarks import remark
from eckart.results.decomposition import OnModel
from eckart.results.model import Model
from eckart.scatter import Moments
from eckart.schema import record
from eckart.sources.selection import Selection
from eckart.sources.tables import Origin, Rows

# A table of fewer columns is not taken for counts of genes, species or words.
FEWEST_COUNTED = 20


@record
class Statistics(OnModel):
    """k components of n rows and p columns, and all that helps to read them.

    Arrays over rows have all n rows in the input's order. A dropped row has NaN scores, and one
    that is dropped or supplementary contributes 0.

    Attributes:
        model: the kept components.
        spectrum: all the components, for all the eigenvalues and their shares.
        suggested_k: each rule's answer, by the rule's name.
        origin: the file's name, the row labels, the columns left out, the reader's remarks.
        remarks: what was done with the table; `undefined` has the parts that are missing.
        rows: `coordinates`, `cos2`, `contribution` (n, k); `distance`, `t2`, `q` and `outlier`
            (n,). None for a matrix.
        selection: `active` (n,), `n_missing` (cells), `n_dropped` (rows); None for a matrix.
        supplementary_rows: their positions.
        supplementary: the supplementary columns of numbers, if any.
        groups: the categories of each supplementary or categorical column, by its name.
        coding: with categorical columns, how they became columns of the model.
        rotated: the rotated components, if a rotation was asked for.
        correlation_type: "pearson", "spearman" or "polychoric".
        arguments: the keyword arguments of `analyze` that were not the defaults.
        answers: the order of the answers of each column that held text or categories.
    """

    model: Model
    spectrum: Model
    suggested_k: SuggestedCounts
    origin: Origin
    remarks: tuple[Remark, ...]
    _moments: Moments | None
    groups: Mapping[Hashable, Groups]
    supplementary_rows: Array
    _sample: Sample | None = None
    _held: HeldRows | None = None
    _roles: Roles | None = None
    _given: tuple[Rows | None, Any] = (None, None)
    rows: RowPoints | None = None
    selection: Selection | None = None
    supplementary: SupplementaryVariables | None = None
    coding: Coding | None = None
    rotated: RotatedComponents | None = None
    correlation_type: str = "pearson"
    arguments: Mapping[str, Any] = field(default_factory=dict)
    answers: Orders = ()

    @cached_property
    def given(self) -> Given | None:
        """What the interactive page fits again; None for a matrix."""
        if self._held is None:
            return None
        (rows, k), arguments = self._given, self.arguments
        return Given(
            rows or replace(self._held.table, weights=None),
            k,
            arguments.get("scale", True),
            arguments.get("missing", "refuse"),
            {name: value for name, value in arguments.items() if name in WITHOUT_CONTROL},
        )

    @cached_property
    def columns(self) -> Names:  # type: ignore[override]
        """The p names; V1, V2, ... for data that had none."""
        return column_names(self.model.columns, len(self.model.mean))

    @property
    def labels(self) -> Array | None:
        return self.origin.labels

    @property
    def loadings(self) -> Array:
        return self.model.loadings

    @cached_property
    def scores(self) -> Array | None:
        """(n, k) in the data's precision, with the eigenvalues as variances; None for a matrix."""
        if self.rows is None:
            return None
        return frozen(self.rows.coordinates.astype(self.model.components.dtype, copy=False))

    @cached_property
    def variables(self) -> Points:
        """`coordinates` (loadings), `cosines` (correlations), `cos2` and `contribution` (p, k)."""
        return variable_points(self.model)

    @property
    def communalities(self) -> Array:
        """(p,) the share of each column's variance that the kept components hold."""
        return self.variables.cos2.sum(axis=1)

    @property
    def score_coefficients(self) -> Array:
        """(p, k) what standardised rows are multiplied by to give scores of unit variance."""
        return score_coefficients(self.model)

    @property
    def links(self) -> Links | None:
        """For mixed data, how strongly each of the table's own columns goes with a component."""
        return None if self.coding is None else links_of(self.coding, self.model)

    @cached_property
    def correlation(self) -> Array:
        """(p, p), with zeros throughout for a constant column."""
        return frozen(correlation_of(self.spectrum, self._moments))

    @property
    def kmo(self) -> Kmo:
        """`overall` and `per_variable`; NaN where `kmo.undefined` gives a reason."""
        return self._adequacy[0]

    @property
    def bartlett(self) -> ChiSquareTest:
        """`chi2`, `df` and `p_value`; NaN where `bartlett.undefined` gives a reason."""
        return self._adequacy[1]

    @property
    def undefined(self) -> dict[str, Remark]:
        """The reason for each part that is not defined, by the part's name. Nothing resamples."""
        reasons = [
            self.kmo.undefined,
            self.bartlett.undefined,
            *self.suggested_k.undefined.values(),
        ]
        reasons += [groups.undefined for groups in self.groups.values()]
        if self.rows is not None:
            reasons.append(self.rows.diagnostics.undefined)
        if self._sample is None:
            reasons += [remark("no-rows", part=part) for part in ("rows", "intervals")]
        elif self.correlation_type != "pearson":
            reasons.append(remark("not-pearson", part="intervals"))
        elif not bootstrap.affordable_replicates(self._sample, self.k):
            reasons.append(remark("too-large", part="intervals"))
        return {reason.values["part"]: reason for reason in reasons if reason is not None}

    @cached_property
    def intervals(self) -> Intervals | None:
        """95% bootstrap intervals: `eigenvalues` and `loadings`. None if `undefined` says why."""
        count = 0 if self._sample is None else bootstrap.affordable_replicates(self._sample, self.k)
        return self.bootstrap(count) if count and self.correlation_type == "pearson" else None

    def bootstrap(
        self, replicates: int = 1000, *, confidence: float = 0.95, seed: int = 0
    ) -> Intervals:
        """As `intervals`, with a chosen number of `replicates`, `confidence` level and `seed`."""
        if self._sample is None:
            raise ValueError(
                "the bootstrap needs the rows themselves: pass the table, not a matrix"
            )
        if self.correlation_type != "pearson":
            raise ValueError(str(self.undefined["intervals"]))
        check_count("replicates", replicates, 2)
        check_confidence(confidence)
        resampler = bootstrap.Resampler(self._sample, without_steps(self.spectrum), self.coding)
        return bootstrap.intervals(resampler, self.k, replicates, confidence, seed)

    @property
    def converged(self) -> bool:  # type: ignore[override]
        return self.spectrum.converged and (self.rotated is None or self.rotated.converged)

    @property
    def cross_validation(self) -> CrossValidation | None:
        """`q2` for 1, 2, ... components. None where the rule "cv" is `undefined`."""
        return self.suggested_k.cross_validation

    @cached_property
    def associations(self) -> Associations | None:
        """`strength` and `p_value` (names, k) of the supplementary columns and those of `meta`."""
        if self.rows is None or self.selection is None or self._roles is None:
            return None
        others, groups = self.origin.others, [column.name for column in self._roles.groups]
        active = () if self.coding is None else self.coding.categories
        names = [*self._roles.variables, *groups, *(n for n in self.origin.meta if n not in active)]
        numeric = tuple(n for n in names if n not in groups and others[n].dtype.kind in "fiu")
        columns = {name: others[name] for name in names}
        return associations(columns, numeric, self.rows.coordinates, self.selection.row_weights)

    @cached_property
    def depth_correlation(self) -> float | None:
        """For raw counts, that of the first component with the rows' totals. Otherwise None."""
        if self._held is None or self.rows is None or self._sample is None or self.model.steps:
            return None
        if self.coding is not None or not _are_counts(self._sample.rows.values):
            return None
        table = self._held.unchanged()
        totals: Any = {"total": np.nansum(table.values, axis=1)}
        found = place_variables(totals, self.rows.coordinates[:, :1], table.selection.row_weights)
        return float(found.coordinates[0, 0])

    def with_components(self, k: int) -> Self:
        """The same analysis, unrotated, with k components or as many as there are."""
        model = without_steps(self.spectrum.truncate(min(k, self.spectrum.k)))
        fields: dict[str, Any] = {}
        if self._held is not None and self._roles is not None and self.rows is not None:
            table = self._held.unchanged()
            points = row_points(table.block, model, table.selection.weights)
            fields = placed(table, self._roles, points.coordinates, self.spectrum, model)
            fields["rows"] = RowPoints(**vars(points), diagnostics=self.rows.diagnostics)
        return replace(self, model=self.spectrum.truncate(model.k), rotated=None, **fields)

    def table_rows(self) -> Rows | None:
        """The rows, for their labels and the columns beside them; None for a matrix."""
        return None if self._held is None else self._held.table

    @cached_property
    def _adequacy(self) -> tuple[Kmo, ChiSquareTest]:
        if self.coding is not None:
            return inadequate(remark("mixed"), self.model.std > 0)
        return adequacy(self.spectrum, self._moments)


def placed(
    table: Rows, roles: Roles, scores: Array, spectrum: Model, model: Model
) -> dict[str, Any]:
    """The fields `groups` and `supplementary`, for the components of `model`."""
    groups = {}
    if (coding := roles.coding) is not None:
        for name, span in coding.spans.items():
            groups[name] = active_groups(name, coding.categories[name], span, spectrum, model)
    groups |= {column.name: place_groups(column, table, scores, model) for column in roles.groups}
    columns = {name: table.origin.others[name] for name in roles.variables}
    beside = place_variables(columns, scores, table.selection.row_weights) if columns else None
    return {"groups": groups, "supplementary": beside}


def without_steps(model: Model) -> Model:
    """The model of rows that have been through its steps."""
    return replace(model, steps=(), input_columns=None, n_inputs=None) if model.steps else model


def _are_counts(values: Array) -> bool:
    """Whole numbers from 0 up, in many columns that share no top, as answers and pixels do."""
    peaks = np.fmax.reduce(values)
    if len(peaks) < FEWEST_COUNTED or np.mean(peaks >= 0.8 * peaks.max()) > 0.5:
        return False
    return not ((values < 0) | (values % 1 > 0)).any()

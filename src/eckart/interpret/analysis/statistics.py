"""The numbers of an analysis, which its summary, plots and report show."""

from collections.abc import Hashable, Mapping
from functools import cached_property

from eckart.arrays import Array
from eckart.checks import check_confidence, check_count
from eckart.interpret.analysis import bootstrap
from eckart.interpret.analysis.adequacy import ChiSquareTest, Kmo, adequacy, inadequate
from eckart.interpret.analysis.bootstrap import Intervals, Sample
from eckart.interpret.analysis.contributions import Points, frozen, variable_points
from eckart.interpret.analysis.counts import SuggestedCounts
from eckart.interpret.analysis.mixed import Links, links_of
from eckart.interpret.analysis.supplementary import Groups, SupplementaryVariables
from eckart.interpret.coding import Coding
from eckart.interpret.fitting import correlation_of
from eckart.interpret.rotation import RotatedComponents, score_coefficients
from eckart.messages import Remark
from eckart.names import Names, column_names
from eckart.remarks import remark
from eckart.results.decomposition import OnModel
from eckart.results.model import Model
from eckart.scatter import Moments
from eckart.schema import record
from eckart.sources.selection import Selection
from eckart.sources.tables import Origin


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
        rows: `coordinates`, `cos2`, `contribution` (n, k) and `distance`; None for a matrix.
        selection: `active` (n,), `n_missing` (cells), `n_dropped` (rows); None for a matrix.
        supplementary_rows: their positions.
        supplementary: the supplementary columns of numbers, if any.
        groups: the categories of each supplementary or categorical column, by its name.
        coding: with categorical columns, how they became columns of the model.
        rotated: the rotated components, if a rotation was asked for.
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
    rows: Points | None = None
    selection: Selection | None = None
    supplementary: SupplementaryVariables | None = None
    coding: Coding | None = None
    rotated: RotatedComponents | None = None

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
        if self._sample is None:
            reasons += [remark("no-rows", part=part) for part in ("rows", "intervals")]
        elif not bootstrap.affordable_replicates(self._sample, self.k):
            reasons.append(remark("too-large", part="intervals"))
        return {reason.values["part"]: reason for reason in reasons if reason is not None}

    @cached_property
    def intervals(self) -> Intervals | None:
        """95% bootstrap intervals: `eigenvalues` and `loadings`. None if `undefined` says why."""
        count = 0 if self._sample is None else bootstrap.affordable_replicates(self._sample, self.k)
        return self.bootstrap(count) if count else None

    def bootstrap(
        self, replicates: int = 1000, *, confidence: float = 0.95, seed: int = 0
    ) -> Intervals:
        """As `intervals`, with a chosen number of `replicates`, `confidence` level and `seed`."""
        if self._sample is None:
            raise ValueError(
                "the bootstrap needs the rows themselves: pass the table, not a matrix"
            )
        check_count("replicates", replicates, 2)
        check_confidence(confidence)
        resampler = bootstrap.Resampler(self._sample, self.spectrum, self.coding)
        return bootstrap.intervals(resampler, self.k, replicates, confidence, seed)

    @cached_property
    def _adequacy(self) -> tuple[Kmo, ChiSquareTest]:
        if self.coding is not None:
            return inadequate(remark("mixed"), self.model.std > 0)
        return adequacy(self.spectrum, self._moments)

"""From a table to a finished analysis."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from eckart.decompose import K, Options
from eckart.files.atomic import PathLike
from eckart.interpret import bootstrap
from eckart.interpret.adequacy import ChiSquareTest, Kmo, adequacy, inadequate
from eckart.interpret.bootstrap import Intervals, Sample
from eckart.interpret.contributions import Points, frozen, variable_points
from eckart.interpret.counts import SuggestedCounts
from eckart.interpret.fitting import (
    Census,
    completed,
    constant_remarks,
    correlation_of,
    fit_all,
    keep,
    project,
    table_remarks,
)
from eckart.interpret.intake import Intake, Origin, take_in
from eckart.interpret.mixed import Coding, Links, MixedModel
from eckart.interpret.remarks import Remark, log_skipped
from eckart.interpret.roles import Roles, assign_roles
from eckart.interpret.rotated import RotatedComponents, rotate_model, score_coefficients
from eckart.interpret.rotation import ROTATIONS
from eckart.interpret.summaries import analysis_summary
from eckart.interpret.supplementary import (
    Groups,
    SupplementaryVariables,
    active_groups,
    place_groups,
    place_variables,
)
from eckart.model import Model, OnModel
from eckart.numerics.arrays import Array
from eckart.numerics.signs import SignRule
from eckart.result import Summary
from eckart.solvers.checks import Missing, check_choice, check_confidence, check_count, check_k
from eckart.summary import Moments, Names, column_names

if TYPE_CHECKING:
    from eckart.present.plots.analysis import AnalysisPlots


@dataclass(frozen=True, eq=False, repr=False)
class Analysis(OnModel):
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
        census: `active` (n,), `n_missing` (cells), `n_dropped` (rows); None for a matrix.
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
    census: Census | None = None
    supplementary: SupplementaryVariables | None = None
    coding: Coding | None = None
    rotated: RotatedComponents | None = None

    @property
    def k(self) -> int:
        return len(self.model.components)

    @property
    def columns(self) -> Names:
        """The p names; V1, V2, ... for data that had none."""
        return column_names(self.model.columns, len(self.model.mean))

    @property
    def labels(self) -> Array | None:
        return self.origin.labels

    @property
    def loadings(self) -> Array:
        return self.model.loadings

    @property
    def scores(self) -> Array | None:
        """(n, k), with the eigenvalues as variances; None for a matrix."""
        return None if self.rows is None else self.rows.coordinates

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
        return None if self.coding is None else self.coding.links(self.model)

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
            reasons += [Remark("no-rows", part=part) for part in ("rows", "intervals")]
        elif not bootstrap.affordable_replicates(self._sample, self.k):
            reasons.append(Remark("too-large", part="intervals"))
        return {reason.part: reason for reason in reasons if reason is not None}

    @cached_property
    def intervals(self) -> Intervals | None:
        """95% bootstrap intervals: `eigenvalues` and `loadings`. None if `undefined` says why."""
        count = 0 if self._sample is None else bootstrap.affordable_replicates(self._sample, self.k)
        return self.bootstrap(count) if count else None

    @property
    def plot(self) -> "AnalysisPlots":
        from eckart.present.plots.analysis import AnalysisPlots

        return AnalysisPlots(self)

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

    def transform(self, data: Any) -> Any:
        """The unrotated scores of new rows, in the kind of container that they came in."""
        return self._scorer.transform(data)

    def inverse_transform(self, scores: Any) -> Any:
        return self.model.inverse_transform(scores)

    def save(self, path: PathLike) -> None:
        """Write what scores new rows, for `eckart.load`. The file holds none of the rows."""
        self._scorer.save(path)

    def save_report(
        self,
        path: PathLike,
        *,
        lang: str = "en",
        like: str | None = None,
        groups: Any = None,
        intervals: bool = False,
    ) -> None:
        """Write an HTML page or an .xlsx workbook, in "en" or "zh"; `like` may be "spss".

        `groups` names a column to colour the rows by, and `intervals` adds bootstrap intervals.
        """
        from eckart.present.report import save_report

        save_report(self, path, lang=lang, like=like, groups=groups, intervals=intervals)

    def summary(self) -> Summary:
        return analysis_summary(self)

    @property
    def _scorer(self) -> Model | MixedModel:
        return self.model if self.coding is None else MixedModel.of(self.model, self.coding)

    @cached_property
    def _adequacy(self) -> tuple[Kmo, ChiSquareTest]:
        if self.coding is not None:
            return inadequate(Remark("mixed"), self.model.std > 0)
        return adequacy(self.spectrum, self._moments)


def analyze(
    table: Any,
    k: K = 0.85,
    *,
    scale: bool = True,
    supplementary: Any = (),
    supplementary_rows: Any = (),
    categorical: Any = (),
    rotation: str | None = None,
    normalize: bool = True,
    weights: Any = None,
    missing: Missing = "refuse",
    sign: SignRule = "max",
    ddof: float = 1,
) -> Analysis:
    """The principal components of a table, with all that helps to read them.

    Args:
        table: a frame, an array, a `Table`, a file's path, or `Moments`. Columns of text are left
            out unless they are named below.
        k: how many components to keep: a count, a share, a rule's name, or None for all.
        scale: standardise the columns, and so analyse the correlation matrix.
        supplementary: columns, by name or position, that are placed among the components without
            shaping them. Those of text, and those also named in `categorical`, give groups.
        supplementary_rows: the same for rows: labels, positions, or a mask.
        categorical: columns whose categories take part beside the numbers (FAMD).
        rotation: "varimax", "quartimax", "promax" or "oblimin".
        normalize: rotate with Kaiser normalisation.
        weights: a count for each row, or the name of the column that holds them.
        missing, sign, ddof: as for `pca`. FactoMineR's numbers need `ddof=0`.
    """
    check_choice("rotation", rotation, (None, *ROTATIONS))
    options = Options(check_k(k), scale, missing=missing, ddof=ddof, sign=sign)
    data, origin = take_in(table)
    roles = assign_roles(data, options, supplementary, supplementary_rows, categorical, weights)
    if isinstance(roles, Moments):
        analysis = _analyze_summary(roles, origin, options)
    else:
        analysis = _analyze_rows(roles, options)
    log_skipped(analysis.remarks)
    if rotation is None:
        return analysis
    rotated = rotate_model(analysis.model, rotation, normalize, sign, analysis.scores)
    stalled = () if rotated.converged else (Remark("not-converged", (rotation,)),)
    return replace(analysis, rotated=rotated, remarks=(*analysis.remarks, *stalled))


def _analyze_summary(moments: Moments, origin: Origin, options: Options) -> Analysis:
    spectrum = fit_all(moments, options)[0]
    return Analysis(
        keep(spectrum, options.k, moments),
        spectrum,
        SuggestedCounts(spectrum, moments),
        origin,
        tuple(constant_remarks(spectrum)),
        moments,
        groups={},
        supplementary_rows=np.empty(0, int),
    )


def _analyze_rows(roles: Roles, options: Options) -> Analysis:
    intake, census, coding = roles.intake, roles.census, roles.coding
    rows = census.fitted_rows(intake)
    if coding is None:
        (spectrum, moments), dimensions = fit_all(rows, options), None
    else:
        spectrum, moments = coding.fit(rows, options), None
        dimensions = coding.dimensions(spectrum)
    sample = Sample.of(rows)
    counts = SuggestedCounts(spectrum, sample.rows, dimensions)
    k = options.k
    if isinstance(k, str):
        if k in counts.undefined:
            raise ValueError(f"{counts.undefined[k]} Give k as a count or a share")
        k = max(counts[k], 1)
    model = keep(spectrum, k, rows)
    values = completed(intake.values, census, model)
    scores, distances = map(frozen, project(values, model))
    remarks = [*table_remarks(intake, census), *roles.remarks, *constant_remarks(spectrum)]
    return Analysis(
        model,
        spectrum,
        counts,
        intake.origin,
        tuple(remarks),
        moments,
        _groups(roles, values, scores, spectrum, model),
        roles.supplementary_rows,
        sample,
        Points(scores, distances, census.weights),
        census,
        _supplementary(intake, roles.variables, scores, census),
        coding,
    )


def _supplementary(
    intake: Intake, names: Names, scores: Array, census: Census
) -> SupplementaryVariables | None:
    columns = {name: intake.origin.others[name] for name in names}
    return place_variables(columns, scores, census.row_weights) if columns else None


def _groups(
    roles: Roles, values: Array, scores: Array, spectrum: Model, model: Model
) -> dict[Hashable, Groups]:
    found = {}
    if (coding := roles.coding) is not None:
        for name, span in coding.spans.items():
            found[name] = active_groups(name, coding.categories[name], span, spectrum, model)
    for column in roles.groups:
        found[column.name] = place_groups(column, values, scores, roles.census.row_weights, model)
    return found

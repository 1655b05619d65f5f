"""What an analysis shows when it is printed."""

import numpy as np

from eckart.interpret.analysis.adequacy import adequacy_notes
from eckart.interpret.analysis.statistics import Statistics
from eckart.messages import counted
from eckart.results.decomposition import variance_grid
from eckart.results.result import Grid, Summary
from eckart.steps.step import described


def analysis_summary(analysis: Statistics) -> Summary:
    spectrum, names = analysis.spectrum, analysis.model.names
    matrix = "correlation matrix (columns standardised)"
    if analysis.coding is not None:
        matrix = "numbers and categories (FAMD, columns standardised)"
    elif not spectrum.scaled:
        matrix = "covariance matrix (columns centred, not scaled)"
    elif not spectrum.standardised:
        how = "Pareto-scaled" if spectrum.scaled_by == "pareto" else "divided as given"
        matrix = f"covariance matrix (columns {how})"
    rows = "" if spectrum.n_rows is None else f"{spectrum.n_rows:,} rows, "
    title = (
        f"Analysis of the {matrix}: {rows}{len(analysis.columns):,} columns, "
        f"{counted(analysis.k, 'component')} kept, {analysis.cumulative[-1]:.1%} explained"
    )
    grids = [
        variance_grid("Variance", spectrum.names, spectrum.eigenvalues, spectrum.explained),
        Grid(
            "Loadings",
            analysis.columns,
            ["communality", *names],
            np.column_stack([analysis.communalities, analysis.loadings]),
            ".4f" if spectrum.standardised else ".4g",
        ),
        *_rotated_grids(analysis),
        *_supplementary_grids(analysis),
    ]
    return Summary(title, grids, _notes(analysis))


def _rotated_grids(analysis: Statistics) -> list[Grid]:
    if (rotated := analysis.rotated) is None:
        return []
    title = f"{'Pattern' if rotated.oblique else 'Loadings'} after {rotated.method}"
    grids = [
        Grid(title, analysis.columns, rotated.names, rotated.loadings),
        Grid("Rotated variance", ["share"], rotated.names, rotated.explained[None], ".2%"),
    ]
    if rotated.oblique:
        grids.append(Grid("Their correlations", rotated.names, rotated.names, rotated.phi))
    return grids


def _supplementary_grids(analysis: Statistics) -> list[Grid]:
    names, grids = analysis.model.names, []
    if (beside := analysis.supplementary) is not None:
        title = "Correlations of the supplementary columns"
        grids.append(Grid(title, beside.names, names, beside.coordinates))
    for groups in analysis.groups.values():
        cells = np.vstack([groups.v_test, groups.eta2])
        labels = [*(f"v-test of {category}" for category in groups.categories), "eta2"]
        grids.append(Grid(f"Groups of {groups.name}", labels, names, cells, ".3f"))
    return grids


def _notes(analysis: Statistics) -> list[str]:
    notes = [*described(analysis.model.steps), *adequacy_notes(analysis.kmo, analysis.bartlett)]
    counts = analysis.suggested_k.without_resampling()
    answers = ", ".join(f"{rule} {count}" for rule, count in counts.items())
    if len(counts) < len(analysis.suggested_k):
        answers += "; suggested_k adds the rules that resample"
    notes.append(f"Components to keep, by rule: {answers}.")
    unsaid = (why for part, why in analysis.undefined.items() if part not in ("kmo", "bartlett"))
    remarks = [*analysis.remarks, *unsaid]
    return [*notes, *map(str, remarks), *analysis.model.tie_notes()]

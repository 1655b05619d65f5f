"""What analyses and rankings show when they are printed."""

from typing import TYPE_CHECKING

import numpy as np

from eckart.result import Grid, Summary

if TYPE_CHECKING:
    from eckart.interpret.analysis import Analysis
    from eckart.interpret.ranking import Ranking

SHOWN_ROWS = 40


def analysis_summary(analysis: "Analysis") -> Summary:
    spectrum, names = analysis.spectrum, analysis.model.names
    matrix = "correlation matrix (columns standardised)"
    if analysis.coding is not None:
        matrix = "numbers and categories (FAMD, columns standardised)"
    elif not spectrum.scaled:
        matrix = "covariance matrix (columns centred, not scaled)"
    rows = "" if spectrum.n_rows is None else f"{spectrum.n_rows:,} rows, "
    title = (
        f"Analysis of the {matrix}: {rows}{len(analysis.columns):,} columns, "
        f"{analysis.k:,} kept, which explain {analysis.cumulative[-1]:.1%}"
    )
    grids = [
        spectrum.summary().grids[0],
        Grid(
            "Loadings",
            analysis.columns,
            ["communality", *names],
            np.column_stack([analysis.communalities, analysis.loadings]),
            ".4f" if spectrum.scaled else ".4g",
        ),
        *_rotated_grids(analysis),
        *_supplementary_grids(analysis),
    ]
    return Summary(title, grids, _notes(analysis))


def _rotated_grids(analysis: "Analysis") -> list[Grid]:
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


def _supplementary_grids(analysis: "Analysis") -> list[Grid]:
    names, grids = analysis.model.names, []
    if (beside := analysis.supplementary) is not None:
        title = "Correlations of the supplementary columns"
        grids.append(Grid(title, beside.names, names, beside.coordinates))
    for groups in analysis.groups.values():
        cells = np.vstack([groups.v_test, groups.eta2])
        labels = [*(f"v-test of {category}" for category in groups.categories), "eta2"]
        grids.append(Grid(f"Groups of {groups.name}", labels, names, cells, ".3f"))
    return grids


def _notes(analysis: "Analysis") -> list[str]:
    notes = []
    if analysis.kmo.undefined is None:
        notes.append(f"KMO: {analysis.kmo.overall:.3f}.")
    if analysis.bartlett.undefined is None:
        notes.append(f"Bartlett's test: {analysis.bartlett}.")
    counts = analysis.suggested_k.without_resampling()
    answers = ", ".join(f"{rule} {count}" for rule, count in counts.items())
    more = "; suggested_k adds the rules that resample" * (len(counts) < len(analysis.suggested_k))
    notes.append(f"Components to keep, by rule: {answers}{more}.")
    remarks = [*analysis.remarks, *analysis.undefined.values()]
    ties = [note for note in analysis.model.summary().notes if note.startswith("Eigenvalues tie")]
    return [*notes, *map(str, remarks), *ties]


def ranking_summary(ranking: "Ranking", intervals: bool = False) -> Summary:
    """With `intervals`, the table has the rank intervals too, which takes a bootstrap."""
    model, shown = ranking.model, ranking.order[:SHOWN_ROWS]
    n_ranked = int(np.count_nonzero(~np.isnan(ranking.score)))
    title = (
        f"Ranking of {n_ranked:,} rows by {len(ranking.columns):,} indicators "
        f"({'standardised' if model.scaled else 'centred, not scaled'}), recipe {ranking.recipe}: "
        f"{ranking.k:,} components kept, which explain {model.cumulative[-1]:.1%}"
    )
    columns = {"rank": ranking.rank[shown], "score": ranking.score[shown]}
    if intervals:
        columns["best"], columns["worst"] = ranking.rank_interval[shown].T
    grids = [
        Grid(
            "Ranks" if len(shown) == len(ranking.rank) else f"The best {len(shown)}",
            [f"row {i + 1}" for i in shown]
            if ranking.labels is None
            else list(ranking.labels[shown]),
            list(columns),
            np.column_stack(list(columns.values())),
            [".0f", ".4f", ".0f", ".0f"],
            ranking.label_name,
        ),
        _weights_grid(ranking),
    ]
    others = {name: rho for name, rho in ranking.agreement.items() if name != ranking.recipe}
    agreement = ", ".join(f"{name} {rho:.3f}" for name, rho in others.items())
    notes = [f"Rank correlation with the other recipes: {agreement}.", *map(str, ranking.remarks)]
    return Summary(title, grids, notes)


def _weights_grid(ranking: "Ranking") -> Grid:
    shares = ranking.weights / np.abs(ranking.weights).sum()
    better = [
        "less" if is_cost else "more" if np.isnan(ideal) else f"near {ideal:g}"
        for is_cost, ideal in zip(ranking.cost, ranking.ideal, strict=True)
    ]
    cells = list(zip(ranking.weights, shares, better, strict=True))
    return Grid(
        "Weights", ranking.columns, ["weight", "share", "better"], cells, [".4f", ".1%", ""]
    )

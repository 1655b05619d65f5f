"""What a ranking shows when it is printed."""

from typing import TYPE_CHECKING

import numpy as np

from eckart.interpret.analysis.adequacy import adequacy
from eckart.interpret.rotated import score_coefficients
from eckart.interpret.summaries import adequacy_notes
from eckart.messages import counted
from eckart.remarks import remark
from eckart.results.decomposition import scaling_words
from eckart.results.result import Grid, Summary

if TYPE_CHECKING:
    from eckart.interpret.ranking.fit import Ranking

SHOWN_ROWS = 20


def ranking_summary(
    ranking: "Ranking", intervals: bool = False, most_rows: int = SHOWN_ROWS
) -> Summary:
    """With `intervals`, the ranks have theirs beside them, which takes a bootstrap."""
    model = ranking.model
    n_ranked = int(np.count_nonzero(~np.isnan(ranking.score)))
    title = (
        f"Ranking of {n_ranked:,} rows by {counted(len(ranking.columns), 'indicator')} "
        f"({scaling_words(model.scaled)}), recipe {ranking.recipe}: "
        f"{counted(ranking.k, 'component')} kept, {model.cumulative[-1]:.1%} explained"
    )
    grids, notes = [_ranks(ranking, intervals, most_rows), _weights(ranking)], []
    if ranking.like:
        grids = _spss_grids(ranking) + grids
        notes = adequacy_notes(*adequacy(ranking.spectrum, None))
    if intervals and np.isnan(ranking.rank_interval).all():
        notes.append(str(remark("too-large", part="intervals")))
    elif intervals:
        notes.append("Best and worst: the 95% interval of a rank, by the bootstrap of the weights.")
    others = {name: rho for name, rho in ranking.agreement.items() if name != ranking.recipe}
    agreement = ", ".join(f"{name} {rho:.3f}" for name, rho in others.items())
    notes.append(f"Rank correlation with the other recipes: {agreement}.")
    return Summary(title, grids, [*notes, *map(str, ranking.remarks)])


def _ranks(ranking: "Ranking", intervals: bool, most_rows: int) -> Grid:
    shown, labels = ranking.order[:most_rows], ranking.labels
    columns = {"rank": ranking.rank[shown], "score": ranking.score[shown]}
    if intervals:
        columns["best"], columns["worst"] = ranking.rank_interval[shown].T
    return Grid(
        "Ranks" if len(shown) == len(ranking.rank) else f"The best {len(shown):,}",
        [f"row {i + 1}" if labels is None else labels[i] for i in shown],
        list(columns),
        np.column_stack(list(columns.values())),
        [".0f", ".4f", ".0f", ".0f"],
        ranking.label_name,
    )


def _weights(ranking: "Ranking") -> Grid:
    shares = ranking.weights / np.abs(ranking.weights).sum()
    better = [
        "less" if is_cost else "more" if np.isnan(ideal) else f"near {ideal:g}"
        for is_cost, ideal in zip(ranking.cost, ranking.ideal, strict=True)
    ]
    cells = list(zip(ranking.weights, shares, better, strict=True))
    return Grid(
        "Weights", ranking.columns, ["weight", "share", "better"], cells, [".4f", ".1%", ""]
    )


def _spss_grids(ranking: "Ranking") -> list[Grid]:
    spectrum, model = ranking.spectrum, ranking.model
    headings = ["total", "% of variance", "cumulative %"]
    variance = np.column_stack([spectrum.eigenvalues, spectrum.explained, spectrum.cumulative])
    grids = [
        Grid("成分矩阵 (Component Matrix)", ranking.columns, model.names, model.loadings, ".3f")
    ]
    names, coefficients = model.names, score_coefficients(model)
    if ranking.recipe == "rotated":
        rotated = ranking.rotated
        names, coefficients = rotated.names, rotated.score_coefficients
        after = np.full(variance.shape, np.nan)
        after[: len(names)].T[:] = rotated.variance, rotated.explained, rotated.explained.cumsum()
        variance, headings = np.hstack([variance, after]), [*headings, "rotated", *headings[1:]]
        title = "旋转后的成分矩阵 (Rotated Component Matrix)"
        grids.append(Grid(title, ranking.columns, names, rotated.loadings, ".3f"))
    variance *= np.resize([1, 100, 100], len(headings))
    title = "成分得分系数矩阵 (Component Score Coefficient Matrix)"
    return [
        Grid("总方差解释 (Total Variance Explained)", spectrum.names, headings, variance, ".3f"),
        *grids,
        Grid(title, ranking.columns, names, coefficients, ".3f"),
    ]

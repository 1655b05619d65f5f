import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import eckart
from eckart.present.page import Shaded
from eckart.present.report.saving import report_page
from eckart.present.report.subject import Choices
from eckart.present.text import cell_text
from eckart.remarks import remark
from eckart.results.grid import Grid

RNG = np.random.default_rng(0)


def findings(analysis, **choices):
    parts = report_page(analysis, Choices(**choices)).sections[0].parts
    return [part for part in parts if part and isinstance(part, str)]


def tables(analysis, **choices):
    parts = [
        p for section in report_page(analysis, Choices(**choices)).sections for p in section.parts
    ]
    grids = (part.grid if isinstance(part, Shaded) else part for part in parts)
    return {grid.title: grid for grid in grids if isinstance(grid, Grid)}


def planted(deviations, noise, n=200, p=30):
    axes = np.linalg.qr(RNG.normal(size=(p, len(deviations))))[0].T
    hidden = RNG.normal(size=(n, len(deviations)))
    values = hidden * deviations @ axes + noise * RNG.normal(size=(n, p))
    return pd.DataFrame(
        values,
        [f"r{i}" for i in range(n)],
        [f"{c}{c}" for c in "abcdefghijklmnopqrstuvwxyzABCD"[:p]],
    ), hidden


@pytest.mark.parametrize("code", ["cells-not-converged", "not-converged"])
def test_a_fit_that_did_not_converge_is_said_first(code):
    analysis = eckart.analyze(planted([5, 4], 1)[0])
    stalled = replace(analysis, remarks=(remark(code, ("varimax",)),))
    assert "did not converge" in findings(stalled)[0]
    assert "未收敛" in findings(stalled, lang="zh")[0]


def test_a_rule_that_keeps_far_too_many_or_too_few_is_said_first():
    noisy, dominated = planted([5, 4], 1)[0], planted([30, 3, 2, 1.5], 0.1)[0]
    assert "far more than the 2 that stand out from noise" in findings(eckart.analyze(noisy))[0]
    first = findings(eckart.analyze(dominated, scale=False))[0]
    assert "keeps only 1 of the 4 components" in first
    assert "give k=4" in first
    assert "85% rule" not in " ".join(findings(eckart.analyze(noisy, 2)))
    assert "85% rule" not in " ".join(findings(eckart.analyze(planted([5, 4], 0.1)[0])))


def test_a_supplementary_column_is_compared_with_components_that_were_not_kept():
    frame, hidden = planted([30, 6, 4, 3, 2, 1], 0.05)
    frame = frame.assign(response=hidden[:, 5], kind=np.where(hidden[:, 2] > 0, "up", "down"))
    analysis = eckart.analyze(frame, scale=False, supplementary=["response", "kind"])
    text = " ".join(findings(analysis))
    assert re.search(r"response goes most with PC6 \(r = -?0\.9\d\)\. PC6 is not among", text)
    assert "kind differ most on PC3" in text
    assert tables(analysis)["Supplementary correlations"].columns[-1] == "PC6"


def test_a_column_of_noise_is_not_said_to_go_with_anything():
    frame = planted([5, 4], 1, n=12)[0].assign(coin=list("ht") * 6)
    assert "No component goes with coin" in " ".join(
        findings(eckart.analyze(frame, supplementary="coin"))
    )


def test_outliers_are_named_and_one_that_was_set_aside_is_no_example():
    frame = planted([5, 4], 0.3)[0]
    assert "outlier" not in " ".join(findings(eckart.analyze(frame, 2)))
    frame.loc["r3"] *= 40
    assert re.search(r"The rows? .*\br3\b.* outlier", " ".join(findings(eckart.analyze(frame, 2))))
    assert "r3 " not in " ".join(findings(eckart.analyze(frame, 2, supplementary_rows="r3")))


def test_the_depth_of_counts_is_pointed_out_but_the_total_of_answers_is_not():
    depth = RNG.uniform(0.3, 3, (40, 1))
    counts = RNG.poisson(depth * RNG.lognormal(2, 1.5, 200))
    assert "PC1 is mostly their depth" in findings(eckart.analyze(counts, 2))[0]
    answers = np.clip(np.rint(depth + 1 + RNG.normal(size=(40, 30))), 1, 5)
    for other in answers, counts + 0.5:
        assert "depth" not in " ".join(findings(eckart.analyze(other, 2)))


@pytest.mark.parametrize("like", [None, "spss"])
@pytest.mark.parametrize("unit", [1, 1e-2, 1e-6])
def test_small_components_keep_their_digits(unit, like):
    analysis = eckart.analyze(unit * planted([1, 0.03, 0.002], 1e-5)[0], 3, scale=False)
    found = tables(analysis, like=like)
    grid = found["Total Variance Explained" if like else "Variance"]
    shown = float(cell_text(grid.cells[2][0], grid.formats[0]))
    assert shown == pytest.approx(analysis.eigenvalues[2], rel=0.05)
    grid = found["Component Matrix" if like else "Loadings"]
    value = np.abs(grid.cells[:, -1]).max()
    assert float(cell_text(value, grid.formats[-1])) == pytest.approx(value, rel=0.05)


def test_every_table_of_rows_has_each_label_column():
    index = pd.MultiIndex.from_product([list("abcd"), range(2000, 2010)], names=["region", "year"])
    frame = planted([5, 4], 0.3, n=40)[0].set_axis(index)
    frame.iloc[12] *= 30
    analysis = eckart.analyze(frame, 2, rotation="varimax")
    found = tables(analysis) | tables(analysis, like="spss")
    for title in "Scores", "Rows: cos²", "Rotated scores", "Component Scores", "Outliers":
        grid, i = found[title], 0 if title == "Outliers" else 12
        assert (grid.corner, grid.columns[0], grid.rows[i], grid.cells[i][0]) == (
            "region",
            "year",
            "b",
            "2002",
        )
    assert "b 2002" in " ".join(findings(analysis))


def test_the_top_variables_are_ranked():
    analysis = eckart.analyze(planted([5, 4], 0.3)[0], 2)
    order = np.argsort(-np.abs(analysis.loadings[:, 1]))[:10]
    cells = tables(analysis)["Top variables"].cells
    assert [tuple(row[2:]) for row in cells] == [
        (analysis.columns[j], analysis.loadings[j, 1]) for j in order
    ]


def test_for_a_paper_the_loadings_are_sorted_and_blanked_and_the_method_is_told():
    frame = planted([5, 4], 0.5, p=12)[0]
    analysis = eckart.analyze(frame, 2, scale="pareto", rotation="varimax")
    sections = report_page(analysis, Choices(), "word").sections
    grids = {p.grid.title: p.grid for s in sections for p in s.parts if isinstance(p, Shaded)}
    grid = grids["Rotated loadings"]
    scores = pd.DataFrame(analysis.rotated.scores, frame.index)
    r = np.abs([scores.corrwith(frame[name]) for name in grid.rows])
    assert (np.equal(grid.cells[:, 1:], None) == (r < 0.3)).all()
    assert (np.diff(r[r.max(axis=1) >= 0.3].argmax(axis=1)) >= 0).all()
    assert re.match(
        r"A principal .* covariances of 12 variables \(N = 200\).* Pareto scaling.* orthogonal",
        sections[-1].parts[0],
    )


def test_columns_that_should_not_shape_the_components_are_named():
    rng = np.random.default_rng(1)
    table = pd.DataFrame(rng.normal(size=(80, 5)), columns=[*"abcde"])
    copied = findings(eckart.analyze(table.assign(z=2 * table["b"] + 1)))
    assert "count twice: b and z" in copied[0]
    total = table.sum(axis=1).round(2)
    assert "almost determine total" in findings(eckart.analyze(table.assign(total=total)))[0]
    spectra = pd.DataFrame(rng.normal(size=(20, 40)).cumsum(axis=1), columns=range(900, 980, 2))
    assert "also shaped by fat" in findings(eckart.analyze(spectra.assign(fat=total)))[0]
    for plain in (table, spectra):
        assert "supplementary" not in " ".join(findings(eckart.analyze(plain)))


def test_a_crowd_of_outliers_is_put_down_to_the_tables_shape():
    rows = np.random.default_rng(1).normal(size=(300, 6))
    assert "skewed columns" in " ".join(findings(eckart.analyze(np.exp(rows), 2)))
    rows[0] += 20
    assert "skewed columns" not in " ".join(findings(eckart.analyze(rows, 2)))


@pytest.mark.parametrize("like", [None, "spss"])
def test_the_findings_of_a_rotated_analysis_are_about_the_rotated_components(like):
    table = planted([5, 4, 3], 0.3, p=9)[0]
    analysis = eckart.analyze(table, 3, rotation="varimax")
    said = [text for text in findings(analysis, like=like) if re.match("[PR]C", text)]
    assert [text[:3] for text in said] == ["RC1", "RC2", "RC3"]
    assert f"{table.index[analysis.rotated.scores[:, 1].argmax()]} scores highest" in said[1]

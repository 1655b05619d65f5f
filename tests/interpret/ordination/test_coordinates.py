import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from reference import expected, reference_file
from scipy.spatial.distance import cdist, pdist, squareform

import eckart
from eckart.interpret.ordination import coordinates

POINTS = np.random.default_rng(0).random((400, 6)) * [5, 3, 2, 1, 1, 1]
NAMES = list("abcdefg")
SQUARE = cdist(POINTS[:7], POINTS[:7], "braycurtis")
FRAME = pd.DataFrame(SQUARE, NAMES, NAMES)
WHOLE = eckart.principal_coordinates(SQUARE, 2)
LOWER, STRICT = np.tri(7, dtype=bool), np.tri(7, k=-1, dtype=bool)


def spectrum(distances):
    centring = np.eye(len(distances)) - 1 / len(distances)
    return np.linalg.eigvalsh(centring @ distances**2 @ centring / -2)[::-1]


@pytest.mark.parametrize("read", [str, pd.read_csv, pl.read_csv, eckart.read_table])
def test_eurodist_as_in_cmdscale(read):
    known = expected("eurodist")
    found = eckart.principal_coordinates(read(reference_file("eurodist")), 2)
    values, points = np.array(known["eigenvalues"]), np.array(known["coordinates"])[:, :2]
    assert_allclose(found.spectrum, values, rtol=1e-9, atol=1e-6)
    assert_allclose(found.scores * np.sign(found.scores[0] * points[0]), points, rtol=1e-8)
    assert (found.rows.names[0], found.is_euclidean) == ("Athens", False)
    assert found.negative_share == pytest.approx(-values[values < 0].sum() / abs(values).sum())
    assert found.cumulative[-1] == pytest.approx(values[:2].sum() / values[values > 0].sum())
    assert_allclose(found.transform(reference_file("eurodist")), found.scores)


@pytest.mark.parametrize("n", [20, 150, 380])
def test_euclidean_distances_give_the_principal_components(n):
    weights = 1 + np.arange(n) % 3
    found = eckart.principal_coordinates(pdist(POINTS[:n]), 3, weights=weights)
    model = eckart.pca(POINTS[:n], 3, weights=weights)
    signs = np.sign(found.scores[0] * model.transform(POINTS[0]))
    assert_allclose(found.eigenvalues, model.eigenvalues * (weights.sum() - 1))
    assert_allclose(found.explained, model.explained)
    assert_allclose(found.scores * signs, model.transform(POINTS[:n]), atol=1e-7)
    new = found.transform(cdist(POINTS[n:], POINTS[:n]))
    assert_allclose(new * signs, model.transform(POINTS[n:]), atol=1e-7)
    assert (found.is_euclidean, found.negative_share) == (True, 0)


def test_all_the_dimensions_match_euclidean_distances():
    found = eckart.principal_coordinates(pdist(POINTS[:30]))
    assert (found.k, found.stress) == (6, pytest.approx(0, abs=1e-12))
    assert eckart.principal_coordinates(pdist(POINTS[:30]), 9).remarks[0].code == "few-dimensions"


def test_many_rows_still_tell_that_distances_are_not_euclidean(monkeypatch):
    distances = squareform(pdist(POINTS, "cityblock"))
    values = spectrum(distances)
    assert_allclose(eckart.principal_coordinates(distances, 2).spectrum, values, atol=1e-8)
    monkeypatch.setattr(coordinates, "KEPT_ROWS", 300)
    found = eckart.principal_coordinates(distances, 2)
    assert_allclose(found.eigenvalues, values[:2])
    assert 0.95 < found.lowest_eigenvalue / values[-1] <= 1 + 1e-9
    assert "Not Euclidean" in str(found)
    assert found.remarks[0].code == "shares-of-trace"
    assert eckart.principal_coordinates(pdist(POINTS), 2).is_euclidean


def test_supplementary_rows_are_placed_as_new_ones():
    found = eckart.principal_coordinates(FRAME, 2, supplementary_rows=["g"])
    without = eckart.principal_coordinates(FRAME.iloc[:6, :6], 2)
    assert_allclose(found.scores, without.transform(FRAME))
    assert (found.columns, found.stress) == (without.columns, pytest.approx(without.stress))


@pytest.mark.parametrize(
    "form",
    [
        squareform(SQUARE),
        squareform(SQUARE).tolist(),
        np.tril(SQUARE),
        np.triu(SQUARE),
        SQUARE.astype("f4") + 1e-8 * STRICT,
        np.where(STRICT, SQUARE, np.nan),
        [row[: i + 1].tolist() for i, row in enumerate(SQUARE)],
        [row[:i].tolist() for i, row in enumerate(SQUARE)][1:],
        [row[i + 1 :].tolist() for i, row in enumerate(SQUARE)][:-1],
        FRAME.iloc[::-1],
        FRAME.reset_index(drop=True),
        pd.DataFrame(SQUARE),
    ],
)
def test_every_form_in_memory(form):
    assert_allclose(eckart.principal_coordinates(form, 2).scores, WHOLE.scores, atol=1e-6)


@pytest.mark.parametrize(
    "text",
    [
        FRAME.to_csv(sep="\t"),
        FRAME.to_csv(header=False),
        FRAME.to_csv(index=False),
        FRAME.to_csv(header=False, index=False),
        FRAME.set_axis(range(11, 18)).set_axis(range(11, 18), axis=1).to_csv(),
        FRAME.where(LOWER).to_csv(),
        FRAME.where(LOWER.T).to_csv(),
        FRAME.where(STRICT).to_csv(),
        FRAME.where(STRICT.T).to_csv(),
        FRAME.where(STRICT).iloc[1:, :-1].to_csv(),
        "\n".join(" ".join(map(str, row[: i + 1])) for i, row in enumerate(SQUARE)),
        "\n".join(" ".join(map(str, row[:i])) for i, row in enumerate(SQUARE)),
    ],
    ids=range(12),
)
def test_every_form_in_a_file(tmp_path, text):
    (tmp_path / "d.txt").write_text(text)
    found = eckart.principal_coordinates(tmp_path / "d.txt", 2)
    assert_allclose(found.scores, WHOLE.scores, atol=1e-12)


def changed(row, column, value, both=False):
    frame = FRAME.copy()
    frame.loc[row, column] = value
    frame.loc[column, row] = value if both else frame.loc[column, row]
    return frame


@pytest.mark.parametrize("as_file", [False, True])
@pytest.mark.parametrize(
    ("table", "message"),
    [
        (changed("b", "d", 2.0), "not symmetric: 2 in row 'b', column 'd'"),
        (changed("b", "d", -1.0, True), "cannot be negative"),
        (changed("b", "d", np.nan, True), "row 'b', column 'd' is missing"),
        (1 - FRAME, "similarities"),
        (0 * FRAME, "all the distances are zero"),
        (FRAME.iloc[:, :4], "same names"),
        (pd.DataFrame(POINTS[:9], columns=list("uvwxyz")), "not the rows themselves"),
    ],
)
def test_bad_distances(tmp_path, table, message, as_file):
    table.to_csv(tmp_path / "d.csv")
    with pytest.raises(ValueError, match=message):
        eckart.principal_coordinates(tmp_path / "d.csv" if as_file else table)


def test_a_condensed_form_of_the_wrong_length():
    with pytest.raises(ValueError, match="one for each pair"):
        eckart.principal_coordinates(np.ones(5))

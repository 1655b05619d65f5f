import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from running import WINE, misuse, run

import eckart


def population(p, seed):
    """A function that draws members of a class: three factors and noise, about its own centre."""
    random = np.random.default_rng(seed)
    centre, factors = 4 * random.standard_normal(p), random.standard_normal((3, p))
    return lambda n: (
        centre + random.standard_normal((n, 3)) @ factors + 0.4 * random.standard_normal((n, p))
    )


@pytest.mark.parametrize(("n", "p"), [(300, 10), (50, 20), (40, 200)])
@pytest.mark.parametrize("confidence", [0.9, 0.99])
def test_members_are_refused_at_about_the_stated_rate(n, p, confidence):
    rates = []
    for seed in range(12):
        draw = population(p, seed)
        classes = eckart.simca(draw(n), ["a"] * n, 3, confidence)
        rates.append(1 - classes.check(draw(2000)).accepted.mean())
    assert 0.4 < np.mean(rates) / (1 - confidence) < 1.8


@pytest.mark.parametrize("steps", [(), ["snv"]])
def test_members_get_their_class_and_strangers_none(steps):
    first, second, stranger = (population(12, seed) for seed in range(3))
    classes = eckart.simca(np.vstack([first(60), second(60)]), [7] * 60 + [3] * 60, steps=steps)
    assert classes.classes == (3, 7)
    seen = classes.check(np.vstack([first(200), second(200), stranger(50)]))
    assert np.mean(seen.label[:400] == np.repeat([7, 3], 200)) > 0.95
    assert (seen.label[400:].tolist(), seen.accepted[400:].any()) == ([None] * 50, False)
    assert classes.check(first(1)[0]).accepted.shape == (1, 2)
    assert len(seen.plot.coomans().texts) == 8


def test_classes_are_matched_by_label_and_gaps_are_allowed():
    wine = pd.read_csv(WINE).rename(index=str)
    cultivar = wine.pop("cultivar")
    classes = eckart.simca(wine, cultivar.mask(wine.index == "0")[::-1], 2)
    assert (classes.n_rows, classes.remarks[0].code) == (177, "no-class")
    assert np.mean(classes.check(wine.assign(ash=np.nan)).label == cultivar) > 0.9
    assert classes.check(wine[:1] * np.nan).label.tolist() == [None]


def test_a_small_class_is_named():
    with pytest.raises(ValueError, match=r"the class 'rare' \(3 rows\)"):
        eckart.simca(population(5, 0)(33), ["usual"] * 30 + ["rare"] * 3)


def test_the_command_fits_saves_and_classifies(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run("classify", WINE, "--classes", "cultivar", "--model", "m")
    pd.read_csv(WINE).iloc[:, ::-1].to_csv("new.csv", index=False)
    assert "178 rows" in run("classify", "m", "new.csv", "-o", "out.csv").stdout
    seen, found = eckart.simca(WINE, "cultivar").check(WINE), pd.read_csv("out.csv")
    assert found["class"].fillna("").tolist() == [label or "" for label in seen.label]
    assert_allclose(found.iloc[:, 2:], seen.distance)
    assert "--classes" in misuse("classify", WINE)


def test_weights_reach_each_class(tmp_path):
    wine = pd.read_csv(WINE).assign(copies=np.arange(178) % 3)
    wine.to_csv(tmp_path / "wine.csv", index=False)
    options = "--classes", "cultivar", "--weights", "copies", "-k", "2", "--model", tmp_path / "m"
    run("classify", tmp_path / "wine.csv", *options)
    own = wine[wine.cultivar == "B"].drop(columns="cultivar")
    copies = own.loc[own.index.repeat(own.pop("copies"))]
    model = eckart.load(tmp_path / "m").charts[1].model
    assert_allclose(model.eigenvalues, np.linalg.eigvalsh(copies.corr())[:-3:-1])


def test_a_mislabelled_row_is_named_and_lets_no_stranger_in():
    member, stranger = population(12, 0), population(12, 1)
    rows = np.vstack([member(30), stranger(1), member(30)])
    classes = eckart.simca(rows, ["a"] * 61, 3)
    assert classes.remarks[0].values["rows"] == ("31",)
    assert not classes.check(stranger(50)).accepted.any()


@pytest.mark.parametrize("name", ["r.html", "r.docx", "r.xlsx"])
def test_the_command_reports_each_rows_class(tmp_path, name):
    run("classify", WINE, WINE, "--classes", "cultivar", "--report", tmp_path / name)
    assert (tmp_path / name).stat().st_size
    if name == "r.xlsx":
        seen, sheet = (
            eckart.simca(WINE, "cultivar").check(WINE),
            pd.read_excel(tmp_path / name, "Each row"),
        )
        assert sheet["class"].tolist() == [label or "(none)" for label in seen.label]
        assert_allclose(sheet.iloc[:, 2:], seen.distance)

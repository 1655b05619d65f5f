"""The command and the Python on the page are run, and must give what the page shows."""

import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from PIL import Image

import eckart
from eckart.cli.main import main
from eckart.present.explore import recipe
from eckart.present.explore.downloads import DOWNLOADS
from eckart.present.explore.opening import choices_of


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def check_python(fitted, **names):
    exec(recipe.python(fitted), names)
    np.testing.assert_allclose(names["scores"], fitted.scores[:, : fitted.result.k], atol=1e-9)
    return names["scores"]


def check_command(shown):
    done = CliRunner().invoke(main, shlex.split(recipe.command(shown))[1:])
    assert done.exit_code == 0, done.output
    DOWNLOADS["scores.csv"](shown, "page.csv")
    assert Path("page.csv").read_bytes() == Path("scores.csv").read_bytes()
    return pd.read_csv("scores.csv")[list(shown.fitted.result.names)]


@pytest.mark.parametrize(
    "choices",
    [
        {"k": 3, "rotation": "oblimin", "missing": "drop", "x": 3, "shape": "hue"},
        {"step": "log", "scale": "pareto", "k": "kaiser", "colour": "hue"},
        {"method": "robust", "missing": "drop"},
        {"method": "sparse", "nonzeros": 3, "k": 2},
        {"method": "kernel", "kernel": "laplacian", "step": "sqrt", "scale": False},
    ],
    ids=str,
)
def test_both_give_the_result_again(opened, wine_path, choices):
    frame = pd.read_csv(wine_path).rename(columns={"ash": "--ash, 'g' $x"})
    frame.iloc[[5, 50], 2] = -999
    frame.to_csv("-my wine.csv", index=False)
    user = opened("-my wine.csv")
    user.use("answer", 0)
    user.leave("--ash")
    user.do(user.pick, "rows", np.array([0, 1, 2, 121]))
    user.use("leave-out")
    user.choose(**choices)
    assert user.problem is None
    assert user.shown.fitted.result.n_rows == (172 if "missing" in choices else 174)
    scores = check_python(user.shown.fitted)
    np.testing.assert_allclose(check_command(user.shown), scores, atol=1e-9)
    table = eckart.read_table("./-my wine.csv", na=-999)
    np.testing.assert_allclose(eckart.load("model.npz").transform(table), scores, atol=1e-6)
    assert "--leave-out-rows 1-3,122" in Path("report.html").read_text(encoding="utf-8")


def test_many_rows_are_left_out_through_a_file(opened):
    np.save("t.npy", np.random.default_rng(0).standard_normal((900, 3)))
    user = opened("t.npy")
    user.pick("rows", np.arange(0, 900, 2))
    user.use("leave-out")
    user.leave("V2")
    DOWNLOADS[recipe.ROWS_FILE](user.shown, recipe.ROWS_FILE)
    assert len(recipe.command(user.shown)) < 200
    np.testing.assert_allclose(check_command(user.shown), check_python(user.shown.fitted))


@pytest.mark.parametrize("method", ["pca", "robust"])
def test_the_python_for_an_analysis(opened, wine_path, method):
    analysis, user = eckart.analyze(pd.read_csv(wine_path), 3, supplementary=["hue"]), opened()
    user.begin(*choices_of(analysis))
    user.leave("74")
    user.leave("ash")
    user.choose(method=method)
    assert recipe.command(user.shown) is None
    assert len(user.shown.fitted.result.columns) == 11
    check_python(user.shown.fitted, a=analysis)


def test_figures_for_print(opened):
    user = opened()
    user.choose(y=3)
    for name in ("scores.svg", "loadings.png", "scree.pdf", "outliers.svg"):
        DOWNLOADS[name](user.shown, name)
    assert "PC3 (11.1%)" in Path("scores.svg").read_text(encoding="utf-8")
    assert "Outliers (" in Path("outliers.svg").read_text(encoding="utf-8")
    assert Path("scree.pdf").read_bytes().startswith(b"%PDF")
    with Image.open("loadings.png") as image:
        assert (image.width > 1200, image.getpixel((0, 0))) == (True, (255, 255, 255, 255))


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--leave-out-rows", "0"], "from 1 to 178"),
        (["--leave-out", "nope"], "'nope'"),
        (["--nonzeros", "2"], "only to --method sparse"),
    ],
)
def test_the_command_refuses_bad_choices(wine_path, options, words):
    done = CliRunner().invoke(main, ["explore", str(wine_path), "--scores", "s.csv", *options])
    assert done.exit_code
    assert words in done.output

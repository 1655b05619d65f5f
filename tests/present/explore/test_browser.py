"""The page, worked in a real browser."""

import os
import threading

import numpy as np
import pandas as pd
import pytest
from browsing import CHROMIUM, Tab, launch
from playwright.sync_api import sync_playwright

import eckart
from eckart.present.explore import explorer
from eckart.present.explore.opening import serve


@pytest.fixture(scope="module")
def browser():
    if CHROMIUM is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chromium is not on the PATH")
    with sync_playwright() as playwright:
        yield launch(playwright)


@pytest.fixture
def visit(browser):
    visits = []

    def open_tab(served, **options):
        visits.append((served, Tab(browser, served.url, **options)))
        return visits[-1][1]

    yield open_tab
    for served, tab in visits:
        tab.page.close()
        served.close()
        assert tab.faults == []
        assert [url for url in tab.requests if not url.startswith(served.url)] == []


def test_seeing_changing_and_taking_away(visit, wine_path, tmp_path):
    analysis = eckart.analyze(wine_path)
    served, scores = analysis.explore(), analysis.scores[:, :2]
    assert f'<iframe src="{served.url}"' in served._repr_html_()
    tab = visit(served)
    assert "PC1 (36.2%) rises with flavanoids" in tab.text("#findings")
    np.testing.assert_allclose(tab.drawn("scores", "x"), scores[:, 0])

    tab.hover("scores", scores[115])
    tab.wait_for("#tip", "Row 116")
    assert "cultivar B" in " ".join(tab.text("#tip").split())
    tab.click("scores", scores[158])
    tab.wait_for("#selection", "Row 159")
    assert tab.text("#selection th[scope=row]") == "color_intensity"
    # The same row stands out on the outlier map.
    assert sum(edge > 0 for edge in tab.drawn("outliers", "edge")) == 1

    tab.drag("scores", (2, 1), (4.6, 3.5))
    inside = np.flatnonzero((scores > (2, 1)).all(axis=1))
    tab.wait_for("#selection", f"{len(inside)} rows")
    assert tab.text("#selection th[scope=row]") == "proline"
    tab.press("Leave out and refit")
    assert served.result.supplementary_rows.tolist() == inside.tolist()
    table = pd.read_csv(tab.download("scores.csv", tmp_path))
    np.testing.assert_allclose(table["PC1"], tab.drawn("scores", "x"))
    tab.press("Undo")
    assert served.result.n_rows == 178

    tab.click("loadings", analysis.loadings[10, :2])
    tab.wait_for("#selection h2", "hue")
    tab.press("Leave out and refit")
    tab.click("scree", (3, 5))
    tab.wait_for("#findings", "first 3 components")
    tab.choose("y", "PC3")
    tab.choose("shape", "cultivar")
    tab.choose("colour", "proline")
    np.testing.assert_allclose(tab.drawn("scores", "y"), served.result.scores[:, 2])
    assert len(set(tab.drawn("scores", "marker"))) == 3
    assert len(set(tab.drawn("scores", "fill"))) > 20

    tab.choose("rotation", "Varimax")
    assert "RC1" in tab.text("#findings")
    for method in ("Robust", "Kernel", "Sparse"):
        tab.choose("method", f"{method} PCA")
        assert f"{method} components: 3." in tab.text("#findings")
    assert "hue" not in eckart.load(tab.download("model.npz", tmp_path)).columns
    assert "Sparse components" in tab.download("report.html", tmp_path).read_text("utf-8")
    assert "PC3" in tab.download("scores.svg", tmp_path).read_text("utf-8")
    names = {"a": analysis}
    exec(tab.text("#python"), names)
    np.testing.assert_allclose(names["scores"][:, 0], tab.drawn("scores", "x"))


def test_dropping_files_with_questions_errors_and_progress(visit, monkeypatch):
    served = serve()
    tab = visit(served)
    assert "Drop a table here" in tab.text("#welcome")
    tab.drop("sizes.csv", b"a;b;c\n1,250;2;3\n2,125;-1;5\n4,500;7;4\n3,750;3;\n")
    assert "Which is the decimal mark?" in tab.text("#problem")
    tab.press("Comma")
    assert served.result.model.mean[0] == pytest.approx(2.90625)

    tab.choose("missing", "Drop their rows")
    tab.choose("scale", "Centre only")
    tab.choose("step", "Logarithm (log)")
    assert "'b'" in tab.text("#problem")
    tab.page.reload()
    tab.settle()
    assert tab.page.input_value("#field-steps") == "log"
    tab.page.click("#variable-summary")

    may_go_on, fit = threading.Event(), explorer.fit
    monkeypatch.setattr(explorer, "fit", lambda *given: may_go_on.wait() and fit(*given))
    tab.page.uncheck("#variable-1")
    tab.page.locator("[aria-busy=true] #status").filter(has_text="Fitting").wait_for()
    may_go_on.set()
    tab.settle()
    assert tab.text("#problem") == ""
    command = tab.text("#command")
    assert "--decimal , --missing drop --no-scale --step log --leave-out b" in command

    tab.drop("broken.xlsx", b"PK\x03\x04 and no more")
    assert "broken.xlsx is damaged" in tab.text("#problem")
    assert tab.text("#command") == command
    tab.drop("other.csv", b"x,y\n1,2\n3,5\n4,4\n")
    assert served.result.columns == ("x", "y")
    tab.press("Undo")
    assert tab.text("#command") == command


def test_the_keyboard_chinese_darkness_and_text_that_stays_text(visit):
    texts = [
        "<img src=x onerror=alert(1)>",
        "$$\\frac{a}{b}$$",
        "@x{safe} $index",
        "</script>&amp;",
    ]
    values = np.random.default_rng(0).standard_normal((12, 4))
    frame = pd.DataFrame(values, [f"{texts[i % 4]} {i}" for i in range(12)], texts)
    served = serve("zh")
    tab = visit(served, color_scheme="dark", size=(900, 900))
    tab.drop("<b>.csv", frame.assign(**{"<i>": texts * 3}).to_csv().encode())
    assert tab.page.get_attribute("html", "lang") == "zh"
    assert "主要结论" in tab.text("#findings")
    assert all(text in tab.text(".legend") for text in texts)
    assert texts[1] in tab.drawn("loadings", "text", "names")
    tab.hover("scores", served.result.scores[0, :2])
    tab.wait_for("#tip", f"{texts[0]} 0")

    tab.keys("/", *"alert(1)> 4", "Enter")
    assert tab.text("#selection h2") == f"{texts[0]} 4"
    assert tab.page.locator("img, b, i, mjx-container").count() == 0
    tab.keys("Shift+Tab", "Delete")
    assert served.result.n_rows == 11
    tab.keys("Control+z", "ArrowDown")
    assert served.result.n_rows == 12
    assert len(set(tab.drawn("scores", "marker"))) > 1
    assert tab.page.evaluate("document.activeElement.id") == "menu-shape"

    background = "getComputedStyle(document.body).backgroundColor"
    assert tab.page.evaluate(background) == "rgb(17, 22, 28)"
    tab.press("English")
    tab.press("Light or dark")
    assert tab.page.evaluate(background) == "rgb(241, 245, 248)"
    assert "What was found" in tab.text("#findings")

import re
from html import escape

import matplotlib
import numpy as np
from drawing import AWKWARD

from eckart.present.page import Code, Fact, Page, Picture, Section, Shaded
from eckart.present.plots.style import set_titles
from eckart.present.writers.html import as_html
from eckart.results.result import Grid


def page_of(*parts, lang="en"):
    return as_html(Page("Title", "", [Section("Part", parts)], lang))


def test_text_is_escaped_wherever_it_stands():
    text = AWKWARD[0]
    parts = [
        text,
        Fact(text, text),
        Code(text),
        Grid(text, [text], [text], [[text]], corner=text),
        Picture(text, lambda ax: set_titles(ax, x=text)),
    ]
    html = as_html(Page(text, text, [Section(text, parts)]))
    assert "<script" not in html
    assert html.count(escape(text)) == 17


def test_a_long_table_is_cut_and_says_so():
    grid = Grid("", range(5000), range(30), np.zeros((5000, 30)))
    assert page_of(grid).count("<td") == 100 * 20
    assert "The first 100 of 5,000 rows are shown. The first 20 of 30" in page_of(grid)
    assert "共 5,000 行" in page_of(grid, lang="zh")


def test_cells_are_tinted_by_sign_and_strength():
    cells = np.array([[1, -1, 0.1, np.nan]])
    html = page_of(Shaded(Grid("", ["row"], list("abcd"), cells), cells))
    assert re.findall(r"<td(?: style=.background:(#.{6})...)?>", html) == [
        "#0072b2",
        "#d55e00",
        "",
        "",
    ]


def test_a_picture_is_the_same_under_any_settings_and_leaves_them_alone():
    picture = Picture("", lambda ax: ax.plot([0, 1], marker="o"))
    plain = page_of(picture)
    with matplotlib.rc_context({"axes.facecolor": "black", "font.size": 30, "text.usetex": True}):
        before = dict(matplotlib.rcParams)
        assert page_of(picture) == plain
        assert dict(matplotlib.rcParams) == before
    assert "http" not in plain.replace("http-equiv", "")

"""Every example in the manual and the docstrings runs, and every link leads somewhere."""

import doctest
import inspect
import re
import shutil

import matplotlib.pyplot as plt
import numpy as np
import pytest
from manual import ROOT, run_examples

import eckart

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
PUBLIC = {name: getattr(eckart, name) for name in eckart.__all__ if name != "pp"}
PUBLIC["pp.pca"] = eckart.pp.pca


def name_of(page):
    return page.relative_to(ROOT).as_posix()


@pytest.fixture
def beside_examples(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)


@pytest.mark.usefixtures("beside_examples")
@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_examples_run(page):
    run_examples(page.read_text(encoding="utf-8"))


@pytest.mark.usefixtures("beside_examples")
@pytest.mark.parametrize("name", PUBLIC)
def test_each_public_name_has_an_example_that_holds(name):
    plt.switch_backend("agg")
    names = {"eckart": eckart, "np": np}
    text = inspect.cleandoc(PUBLIC[name].__doc__)
    example = doctest.DocTestParser().get_doctest(text, names, name, None, 0)
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    failed, tried = doctest.DocTestRunner(verbose=False, optionflags=flags).run(example)
    plt.close("all")
    assert tried > 0
    assert failed == 0


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_to_files(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_readme_leads_to_every_page():
    readme = PAGES[0].read_text(encoding="utf-8")
    assert [page.name for page in ROOT.glob("docs/*.md") if f"docs/{page.name}" not in readme] == []

import re

import numpy as np
import pandas as pd
import pytest
from pages import Report, sheets_of
from running import WINE

import eckart

RNG = np.random.default_rng(0)
FRAME = pd.DataFrame(RNG.normal(size=(30, 2)) @ RNG.normal(size=(2, 4)), columns=list("abcd"))
FRAME += 0.3 * RNG.normal(size=FRAME.shape)

# The data, the arguments of analyze, and what the report must say of it.
AWKWARD_TABLES = {
    "singular": (FRAME.assign(e=FRAME.a + FRAME.b), {}, "since a, b and e depend linearly"),
    "constant": (FRAME.assign(e=1.0), {"k": None}, "Constant, and so without effect: e"),
    "missing": (FRAME.mask(np.eye(30, 4) > 0), {"missing": "fit"}, "rest of their rows: 4"),
    "dropped": (FRAME.mask(np.eye(30, 4) > 0), {"missing": "drop"}, "30 rows, of which 26"),
    "wide": (RNG.normal(size=(6, 150)), {"k": None}, "KMO and Bartlett's test are not"),
    "matrix": (eckart.from_matrix(FRAME.corr()), {}, "rows behind the matrix was not given"),
    "one column": (FRAME[["a"]], {"rotation": "varimax"}, "fewer than two columns vary"),
    "two rows": (FRAME[:2], {}, "One component holds 100.0%"),
    "round": (eckart.from_matrix(np.eye(3), 50), {}, "PC1, PC2 and PC3 tie"),
    "mixed": (FRAME.assign(e=list("xyz") * 10), {"categorical": "e"}, "5 standardised variables"),
    "huge": (FRAME * 1e120, {"scale": False, "rotation": "promax", "k": 2}, "e+120"),
}


@pytest.fixture
def page(tmp_path):
    def save(analysis, **options):
        analysis.save_report(tmp_path / "report.html", **options)
        return Report(tmp_path / "report.html")

    return save


def words_of(analysis, folder, **options):
    """The sentences alone, which the workbook gives without drawing anything."""
    analysis.save_report(folder / "report.xlsx", **options)
    return " ".join(row[1] for row in next(iter(sheets_of(folder / "report.xlsx").values())))


@pytest.mark.parametrize("case", AWKWARD_TABLES)
def test_an_awkward_table_gives_what_is_defined_and_says_what_is_not(case, page, tmp_path):
    data, arguments, sentence = AWKWARD_TABLES[case]
    analysis = eckart.analyze(data, **arguments)
    report = page(analysis)
    assert sentence in report.text
    assert {"Variance", "Loadings", "Score coefficients"} <= set(report.tables)
    assert not re.search(r"\b(nan|inf)\b", report.text)
    for like in None, "spss":
        chinese = words_of(analysis, tmp_path, lang="zh", like=like)
        assert not re.search("[a-z]{3} [a-z]{2}", chinese.replace("eckart fit", ""))


def test_the_findings_follow_a_planted_structure(page):
    size, shape = RNG.normal(size=(2, 300))
    kinds = np.where(size > 0, "big", "small")
    columns = {"up": size, "high": size, "down": -size, "round": shape, "oval": shape}
    frame = pd.DataFrame({name: x + 0.2 * RNG.normal(size=300) for name, x in columns.items()})
    frame.index = [f"r{i}" for i in range(300)]
    frame.loc["r7", ["up", "high", "down"]] = 5, 5, -5
    analysis = eckart.analyze(frame.assign(kind=kinds), 2, supplementary="kind", sign="sum")
    text = page(analysis).text
    assert re.search(
        r"PC1 \(\S+\) rises with (up and high|high and up), and falls with down\.", text
    )
    assert re.search(r"PC2 \(\S+\) rises with (round and oval|oval and round)\.", text)
    assert "r7 scores highest on it" in text
    assert re.search("kind differ most on PC1, .*: big is highest on average, and small", text)


def test_noise_an_outlier_and_a_dominant_unit_are_pointed_out(tmp_path):
    noise = np.random.default_rng(1).normal(size=(60, 4))
    assert "may be noise" in words_of(eckart.analyze(noise), tmp_path)
    unscaled = eckart.analyze(noise * [1, 1, 100, 1], scale=False)
    assert "V3 alone has 100.0% of the variance" in words_of(unscaled, tmp_path)
    noise[11] = 30
    assert "The row 12 alone gives 9" in words_of(eckart.analyze(noise), tmp_path)


def test_a_spectrum_is_described_by_its_bands(page):
    wavelengths = np.arange(1000, 1120, 2)
    band = (wavelengths >= 1020) & (wavelengths <= 1060)
    data = np.outer(RNG.normal(size=90), band) + 0.05 * RNG.normal(size=(90, 60))
    frame = pd.DataFrame(data, columns=wavelengths).assign(response=-data[:, 15])
    report = page(eckart.analyze(frame, 2, scale=False, sign="sum"))
    assert "rises with 1020–1060, and falls with response" in report.text
    assert "Variable (without response)" in report.drawn


def test_the_python_call_that_is_shown_gives_the_same_analysis(tmp_path):
    data = FRAME.assign(grade=[1, 2, 3] * 10, kind=list("xy") * 15)
    first = eckart.analyze(
        data,
        0.95,
        scale=False,
        supplementary=["d", "grade", "kind"],
        supplementary_rows=[3],
        categorical="grade",
        rotation="varimax",
        normalize=False,
        sign="sum",
        ddof=0,
        weights=(weights := np.arange(1, 31)),
    )
    call = re.search(r"eckart\.analyze.*", words_of(first, tmp_path))[0]
    second = eval(call, {"eckart": eckart, "data": data, "weights": weights})
    np.testing.assert_array_equal(second.rotated.scores, first.rotated.scores)
    assert (list(second.groups), second.supplementary.names) == (["grade", "kind"], ("d",))


def test_a_page_of_many_rows_stays_small(page):
    frame = pd.DataFrame(RNG.normal(size=(100_000, 6))).assign(kind=["a", "b"] * 50_000)
    report = page(eckart.analyze(frame))
    assert len(report.html) < 600_000
    assert "Of the 100,000 rows, the tables show the 15 farthest" in report.text
    assert {"kind", "a", "b"} <= set(report.drawn)


def test_the_workbook_has_the_pages_tables_with_every_row(page, tmp_path):
    analysis = eckart.analyze(WINE)
    analysis.save_report(tmp_path / "wine.xlsx")
    sheets = sheets_of(tmp_path / "wine.xlsx")
    assert list(sheets)[1:] == [title.replace(":", " ") for title in page(analysis).tables]
    np.testing.assert_array_equal(np.array(sheets["Scores"][1:])[:, 1:], analysis.scores)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("report.pdf", {}, r"\.html or \.xlsx"),
        ("report.html", {"lang": "fr"}, "lang"),
        ("report.html", {"like": "sas"}, "like"),
    ],
)
def test_bad_arguments_are_refused_before_writing(tmp_path, name, options, message):
    with pytest.raises(ValueError, match=message):
        eckart.analyze(FRAME).save_report(tmp_path / name, **options)
    assert not list(tmp_path.iterdir())


def test_the_analysed_workbook_is_not_overwritten(tmp_path):
    eckart.write_table(path := tmp_path / "data.xlsx", FRAME)
    with pytest.raises(ValueError, match="it is the analysed file"):
        eckart.analyze(path).save_report(path)

"""Time, years, and the columns that name a row together."""

from itertools import product

import numpy as np
import pytest
from table_files import as_csv, beside, codes_of, readings

TOWNS, YEARS = ["Ayr", "Bude", "Cork", "Deal"], [2010, 2015, 2020]


def table_of(read, headings, labels, **options):
    return read(as_csv([*headings, "a", "b"], *beside(labels, readings(len(labels), 2))), **options)


@pytest.mark.parametrize(
    "heading", ["Time", "t", "time_s", "Elapsed time (min)", "Zeit [s]", "时间"]
)
def test_a_rising_first_column_of_time_names_the_rows(read, heading):
    times = np.cumsum(np.random.default_rng(0).uniform(0.1, 2, 12)).round(2)
    table = table_of(read, [heading], times)
    assert (table.columns, table.label_name) == (("a", "b"), heading)
    assert table_of(read, [heading], times, columns=f"{heading}:").values[:, 0].tolist() == [*times]


@pytest.mark.parametrize(
    ("headings", "labels"),
    [
        (["time"], [3.5, 1.5, 4, 2, 8, 7]),
        (["T"], [20.5, 21, 24, 30, 31, 38]),
        (["hours worked"], [4, 9, 20, 21, 38, 60]),
        (["alloy", "rpm"], list(product("pq", [1800, 1900, 2000]))),
        (["reaction time"], [0.2, 0.25, 0.4, 0.41, 0.6, 0.9]),
        (["runner", "time"], list(zip("uvwxyz", [9.8, 9.9, 10.3, 10.4, 11, 11.1], strict=True))),
        (
            ["sex", "born"],
            list(zip("fmfmffmm", [1950, 1971, 1950, 1983, 1990, 1962, 1975, 1999], strict=True)),
        ),
    ],
)
def test_what_was_measured_stays_a_variable(read, headings, labels):
    assert table_of(read, headings, labels).columns == (headings[-1], "a", "b")


def test_a_dose_is_data_and_is_pointed_out(read):
    table = table_of(read, ["dose"], range(10, 90, 10))
    assert (table.columns[0], codes_of(table)) == ("dose", ["evenly-rising"])


@pytest.mark.parametrize(
    "labels", [range(1990, 2000), range(200101, 200110), range(20240301, 20240309)]
)
def test_a_run_of_dates_is_known_by_its_values(read, labels):
    assert table_of(read, ["kausi"], labels).labels.tolist() == list(map(str, labels))


@pytest.mark.parametrize("towns", [TOWNS, [11, 12, 31, 35]])
@pytest.mark.parametrize("by_year", [False, True])
def test_a_panel_under_any_headings(read, towns, by_year):
    pairs = sorted(product(towns, YEARS), key=lambda pair: pair[1] if by_year else 0)
    table = table_of(read, ["kunta", "vuosi"], pairs)
    assert (table.columns, table.label_columns) == (("a", "b"), ("kunta", "vuosi"))
    assert table.row_labels.texts == [f"{town} {year}" for town, year in pairs]


def test_an_unbalanced_panel_of_three_keys(read):
    keys = list(product(TOWNS, ["farms", "mills"], YEARS))[1:-2]
    table = table_of(read, ["town", "trade", "wave"], keys)
    assert (table.columns, table.label_columns) == (("a", "b"), ("town", "trade", "wave"))


def test_a_panel_whose_first_year_fills_the_rows_that_are_judged(read):
    keys = [(f"county {i}", year) for year in YEARS[:2] for i in range(1100)]
    table = table_of(read, ["county", "wave"], keys)
    assert (table.columns, len(set(table.row_labels.texts))) == (("a", "b"), 2200)


def test_a_name_given_once_belongs_to_the_rows_below(read):
    pairs = list(product(TOWNS, YEARS))
    merged = [(town if year == YEARS[0] else "", year) for town, year in pairs]
    assert table_of(read, ["town", "wave"], merged).others["town"].tolist() == [t for t, _ in pairs]


def test_gaps_in_a_category_are_not_filled(read):
    kinds = ["oak", "", "oak", "", "", "elm"]
    table = table_of(read, ["kind", "tree"], list(zip(kinds, "uvwxyz", strict=True)))
    assert table.others["kind"].tolist() == kinds


@pytest.mark.parametrize(
    ("headings", "labels"),
    [
        (["Date", "Clock"], [("2024-03-01", f"0{hour}:00") for hour in range(6)]),
        (["Clock", "Date"], [(f"0{hour}:00", "01/03/2024") for hour in range(6)]),
        (["When"], [(f"2024-10-27 0{hour}:00",) for hour in (0, 1, 2, 2, 2, 3)]),
        (["序号", "地区"], list(enumerate("甲乙丙丁戊己", 1))),
        (["plot", "tree"], list(product("pq", "xyz"))),
    ],
)
def test_columns_that_name_the_rows_together(read, headings, labels):
    found = table_of(read, headings, labels).row_labels
    assert (list(found.headings), found.texts) == (
        headings,
        [" ".join(map(str, row)) for row in labels],
    )


def test_categories_do_not_name_the_rows(read):
    assert table_of(read, ["kind", "sex"], list(product("pq", "fm")) * 3).row_labels is None


def test_the_user_names_several_labels(read):
    table = table_of(
        read, ["plot", "depth"], list(product([3, 7], [0.5, 2, 4])), label="plot,depth"
    )
    assert (table.columns, table.row_labels.texts[1]) == (("a", "b"), "3 2")


@pytest.mark.parametrize(
    ("heading", "names"),
    [
        ("gene", [7157, 672, 1956, 348, 7124, 3569, 7422]),
        ("geeni", [7157, 672, 1956, 348, 7124, 3569, 7422]),
        ("cm-1", [900.25 + 1.93 * i for i in range(7)]),
    ],
)
def test_numbers_that_name_the_variables_are_no_sample(read, heading, names):
    table = table_of(read, [heading], names, transpose=True)
    assert (list(table.labels), table.columns) == (["a", "b"], tuple(map(str, names)))


def test_a_first_sample_is_a_sample(read):
    values = readings(30, 4)
    table = read(as_csv("wxyz", *values[np.argsort(values[:, 0])]), transpose=True)
    assert list(table.labels) == list("wxyz")

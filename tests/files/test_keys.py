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


@pytest.mark.parametrize(
    ("heading", "start", "is_data"),
    [("dose", 0, True), ("剂量", 0, True), ("load (kg)", 1, True), ("Nummer", 1, False)]
    + [(heading, 0, False) for heading in ("n", "index", "level_0", "sample")],
)
def test_a_setting_that_counts_is_no_counter(read, heading, start, is_data):
    assert (heading in table_of(read, [heading], range(start, start + 8)).columns) == is_data


@pytest.mark.parametrize("speeds", [range(1750, 2051, 50), range(1750, 2051, 60), [1775, 1825]])
def test_the_settings_of_a_machine_are_no_years(read, speeds):
    table = table_of(read, ["alloy", "speed"], list(product("pqr", speeds)))
    assert table.columns == ("speed", "a", "b")


def test_years_with_a_thousands_separator(read):
    years = [f"2.0{year}" for year in range(10, 20)]
    cells = [[f"{x}".replace(".", ",") for x in row] for row in readings(10, 2)]
    table = read(as_csv(["vuosi", "a", "b"], *beside(years, cells), separator=";"))
    assert (table.columns, table.labels.tolist()) == (("a", "b"), years)
    assert table_of(read, ["height"], years).columns[0] == "height"


@pytest.mark.parametrize(
    "days",
    [
        range(45292, 45300),
        [45292, 45293, 45294, 45295, 45296, 45299, 45300, 45301],
        range(45400, 45300, -7),
        [45292, 45323, 45352, 45383, 45413, 45444, 45474],
        (45292 + np.arange(9) / 24).round(5),
    ],
)
def test_dates_as_a_spreadsheet_numbers_them(read, days):
    assert table_of(read, ["fecha"], days).columns == ("a", "b")


@pytest.mark.parametrize(
    "pay", [range(30000, 40000, 1000), [31250, 31251, 38000, 29500, 45100, 52000]]
)
def test_figures_of_the_same_size_are_no_dates(read, pay):
    assert table_of(read, ["pay"], pay).columns == ("pay", "a", "b")

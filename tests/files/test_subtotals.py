"""The totals and averages of groups, and other rows that are no observations."""

from functools import partial
from itertools import product

import numpy as np
import pytest
from table_files import as_csv, beside, codes_of, readings

HEADER = ["place", "a", "b", "c"]


def grouped(label, summary, is_above, n_groups):
    """Rows with a summary for each group, and the values of the others."""
    rng, rows, data = np.random.default_rng(1), [], []
    for group in range(n_groups):
        data.append(members := rng.integers(100, 999, (rng.integers(2, 7), 3)))
        body = beside([f"g{group}m{i}" for i in range(len(members))], members)
        line = [label.format(group), *summary(members, axis=0).round(2)]
        rows += [line, *body] if is_above else [*body, line]
    return rows, np.concatenate(data)


@pytest.mark.parametrize("n_groups", [2, 260])
@pytest.mark.parametrize("is_above", [False, True])
@pytest.mark.parametrize(
    ("label", "summary"),
    [
        ("Total", np.sum),
        ("Zone {} total", np.sum),
        ("Итого {}", np.sum),
        ("Average", np.mean),
        ("平均", np.mean),
        ("keskiarvo", np.mean),
    ],
)
def test_summaries_that_their_groups_bear_out(read, label, summary, is_above, n_groups):
    rows, values = grouped(label, summary, is_above, n_groups)
    table = read(as_csv(HEADER, *rows))
    np.testing.assert_array_equal(table.values, values)
    assert codes_of(table) == ["subtotals-skipped"]


@pytest.mark.parametrize("label", ["Total", "World"])
@pytest.mark.parametrize("has_groups", [False, True])
def test_a_grand_total_above_all(read, label, has_groups):
    rows, values = grouped("Zone {}", np.sum, True, 3)
    rows = rows if has_groups else [row for row in rows if "Zone" not in row[0]]
    np.testing.assert_array_equal(
        read(as_csv(HEADER, [label, *values.sum(axis=0)], *rows)).values, values
    )


def test_the_spread_goes_with_its_groups_mean(read):
    rows, values = [], readings(12, 3)
    for name, members in zip("pqr", np.split(values, 3), strict=True):
        rows += beside([f"{name}{i}" for i in range(4)], members)
        rows += beside(
            [f"{name} Mean", f"{name} SD"], np.round([members.mean(0), members.std(0)], 2)
        )
    np.testing.assert_array_equal(read(as_csv(HEADER, *rows)).values, values)


def test_a_firm_named_total_is_counted_in_its_groups_sum(read):
    values = readings(6, 3)
    rows = beside(["Ajax", "Total Oil", "Zeta", "Alma", "Bolt", "Cask"], values)
    rows[3:3] = [["Subtotal", *values[:3].sum(axis=0).round(2)]]
    np.testing.assert_array_equal(read(as_csv(HEADER, *rows)).values, values)


def test_no_row_is_lost_to_chance(read):
    for seed in range(25):
        rng = np.random.default_rng(seed)
        shape = rng.integers(6, 80), 3
        values = [rng.integers(1, 6, shape), rng.integers(999, 1002, shape), rng.poisson(1, shape)][
            seed % 3
        ]
        labels = rng.choice(["Low", "Average", "High"], len(values))
        labels[:4] = "Low", "Average", "Average", "Average"
        labels[-1] = "High"
        assert len(read(as_csv(HEADER, *beside(labels, values))).values) == len(values), seed


MONTHS = [f"{month}/1/2003" for month in range(1, 13)]


@pytest.mark.parametrize(
    ("settings", "labels"),
    [
        ([["Transform:", 5, 5, 2]], MONTHS),
        ([["factors", 1, 0, 1], ["transform", 5, 5, 2]], MONTHS),
        ([["Verstärkung", 0.25, 1500, 0.5]], MONTHS),
        ([["tcode", 1, 2, 1]], range(1990, 2002)),
        ([["Weight:", 50, 48, 52]], "klmnopqrstuv"),
        ([["direction", 1, -1, 1]], "klmnopqrstuv"),
    ],
)
def test_settings_under_the_header(read, settings, labels):
    table = read(as_csv(HEADER, *settings, *beside(labels, readings(12, 3))))
    np.testing.assert_array_equal(table.values, readings(12, 3))
    assert (table.columns, codes_of(table).count("header-row")) == (tuple("abc"), len(settings))


@pytest.mark.parametrize("first", [["Baseline", 49.5, 51.25, 50], ["Blank", 0, 0, 0]])
def test_a_first_observation_with_an_odd_label_is_data(read, first):
    assert len(read(as_csv(HEADER, first, *beside(MONTHS, readings(12, 3)))).values) == 13


@pytest.mark.parametrize("label", ["S0", "Reagent blank", "空白"])
def test_a_first_sample_with_small_counts_is_no_row_of_settings(read, label):
    samples = beside([f"S{i}" for i in range(1, 13)], readings(12, 3))
    assert len(read(as_csv(HEADER, [label, 1, 0, 2], *samples)).values) == 13


def test_samples_in_columns_under_several_header_rows(read):
    top = [["Vial:", 1, 1, 2, 2], ["Run:", 7, 7, 7, 8], ["nm", "Hill", "Hill", "Bay", "Bay"]]
    table = read(as_csv(*top, *beside(range(400, 440, 2), readings(20, 4))), transpose=True)
    np.testing.assert_array_equal(table.values, readings(20, 4).T)
    assert (table.columns[0], list(table.others["Vial"])) == ("400", ["1", "1", "2", "2"])


@pytest.mark.parametrize(
    "between",
    [[[], ["By count"], HEADER], [["By count", "", "", ""], HEADER], [[], ["site", "x", "y", "z"]]],
)
def test_a_second_table_is_called_one(read, between):
    body = beside("pqrs", readings(4, 3))
    with pytest.raises(ValueError, match=f"line {6 + len(between)}: .*several tables"):
        read(as_csv(["By value"], HEADER, *body, *between, *body))


def test_named_columns_and_labels_settle_a_row_that_looks_like_years(read):
    text = "firm,2019,2020\np,15,70\nq,1950,1951\nr,31,12\n"
    with pytest.raises(ValueError, match="If that row is data"):
        read(text)
    assert len(read(text, columns="2019,2020", label="firm").values) == 3


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("powers", [[0, 0, 1, 2, 3, 4, 5, 6], range(20)])
def test_a_series_that_doubles_has_no_total(read, powers, order):
    values = np.outer(2.0 ** np.array(powers), [3, 5, 11])[::order]
    np.testing.assert_array_equal(read(as_csv("abc", *values)).values, values)


@pytest.mark.parametrize("n_rows", [12, 1200])
@pytest.mark.parametrize(
    "statistics",
    [[np.mean], [np.mean, np.std], [np.sum, np.mean, partial(np.std, ddof=1), np.min, np.max]],
)
@pytest.mark.parametrize(("label", "digits"), [("", 12), ("tunnusluku {}", 2)])
def test_statistics_at_the_foot_under_any_label(read, n_rows, statistics, label, digits):
    values, names = readings(n_rows, 3), [f"plot {i}" for i in range(n_rows)]
    foot = [[label.format(i), *f(values, axis=0).round(digits)] for i, f in enumerate(statistics)]
    table = read(as_csv(HEADER, *beside(names, values), *foot))
    np.testing.assert_array_equal(table.values, values)
    assert (table.labels.tolist(), codes_of(table)) == (names, ["last-row-skipped"])


def test_rows_of_data_below_a_mean_and_the_centre_of_a_design_stay(read):
    values = readings(12, 3)
    values[9] = values[:9].mean(axis=0)
    assert len(read(as_csv("abc", *values)).values) == 12
    design = [*product([100.25, 900.75], repeat=3), [500.5] * 3]
    assert len(read(as_csv("abc", *design)).values) == 9


def test_sums_beside_the_table_are_no_variables(read):
    rows = [[*row, "", "", ""] for row in readings(12, 3)]
    rows[0][4:], rows[1][4:] = ["mean", 50.2], ["sd", 4.1]
    table = read(as_csv([*"abc", "", "", ""], *rows))
    assert (table.columns, dict(table.others)) == (tuple("abc"), {})
    assert "note-columns" in codes_of(table)

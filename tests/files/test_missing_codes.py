import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from table_files import as_csv, beside, readings

from eckart.files.layout.missing_codes import Extremes
from eckart.files.reading import read_table

HEADER = ["a", "b", "c", "d"]
RNG = np.random.default_rng(0)


def suspect(values, n_batches=1):
    extremes = Extremes(values.shape[1])
    for batch in np.array_split(np.asarray(values, float), n_batches):
        extremes.add(batch)
    return extremes.suspect()


@pytest.mark.parametrize(
    ("code", "rows", "columns"),
    [
        (9999, [3, 70], [1]),
        (-99.99, [0, 1, 2], [0]),
        (999.9, [5], [0, 3]),
        (-200, [8, 9], [2]),
        (-999.25, range(10, 60), [3]),
        (-1, [4, 40], [1]),
        (888, [7, 30], [0, 2]),
        (1e20, [79], [0, 1, 2]),
    ],
)
def test_a_code_stops_until_the_user_says_what_it_is(read, code, rows, columns):
    values = readings(80, 4)
    values[np.ix_(rows, columns)] = code
    text, typed = as_csv(HEADER, *values), str(float(code)).removesuffix(".0")
    with pytest.raises(ValueError, match=f"stands {len(rows) * len(columns)} times") as caught:
        read(text)
    assert f'na="{typed}"' in str(caught.value)
    np.testing.assert_array_equal(
        read(text, na=typed).values, np.where(values == code, np.nan, values)
    )
    np.testing.assert_array_equal(read(text, na="none").values, values)


def test_each_of_two_codes_is_found(read):
    values = readings(80, 4)
    values[:3, 0], values[5:7, 0] = -9999, 9999
    with pytest.raises(ValueError, match=": -9999 stands 3"):
        read(as_csv(HEADER, *values))
    with pytest.raises(ValueError, match=": 9999 stands 2"):
        read(as_csv(HEADER, *values), na=[-9999])


def test_nine_among_answers_from_one_to_five():
    answers = RNG.integers(1, 6, (100, 6))
    answers[[3, 50, 60], [0, 0, 4]] = 9
    assert suspect(answers) == ("9", 3, [0, 4])


def planted(value, rows, columns, values):
    values[np.ix_(rows, columns)] = value
    return values


DATA = {
    "zeros": planted(0, range(20), [0, 1, 2], readings(100, 4)),
    "a ceiling": np.minimum(readings(200, 4), 55),
    "a ceiling of nines": np.minimum(readings(200, 4) + 45, 99),
    "one outlier": planted(9999, [3], [0], readings(100, 4)),
    "an outlier twice": planted(480, [3, 4], [0], readings(100, 4)),
    "pure samples": planted(100, [3, 4], [0, 1], readings(100, 4) - 35),
    "a design": RNG.choice([-1, 0, 1], (60, 5)),
    "two levels": RNG.choice([10, 500], (60, 5)),
    "a scale to nine": RNG.integers(1, 10, (60, 8)),
    "genes": RNG.negative_binomial(0.5, 0.5 / (0.5 + RNG.lognormal(2, 2, 20_000)), (8, 20_000)),
    "cells": RNG.negative_binomial(0.1, 0.1 / (0.1 + RNG.lognormal(-3, 2, 3000)), (300, 3000)),
}


@pytest.mark.parametrize("name", DATA)
def test_what_only_resembles_a_code_is_data(name):
    assert suspect(DATA[name]) is None


def test_small_tables_of_any_shape_raise_few_doubts():
    found = []
    for seed in range(300):
        rng = np.random.default_rng(seed)
        shape = rng.integers(6, 60), rng.integers(2, 12)
        draws = rng.normal(3, 3, shape), rng.lognormal(1, 1.2, shape), rng.standard_t(3, shape) * 5
        found.append(suspect(draws[seed % 3].round(seed % 2)))
    assert list(filter(None, found)) == []


@pytest.mark.parametrize("seed", range(20))
def test_batches_do_not_change_the_finding(seed):
    rng = np.random.default_rng(seed)
    values = readings(300, 3, seed)
    values[rng.random(values.shape) < 0.1] = np.nan
    rows = range(40) if seed % 2 else rng.choice(300, 40, replace=False)
    values[rows, 1] = -999
    assert {suspect(values, n)[:2] for n in (1, 7, 100)} == {("-999", 40)}


def test_words_for_a_missing_cell(read):
    values = readings(40, 4).astype(object)
    values[0], values[:30, 1], values[:, 3], values[39, 2] = "Bad Input", "Bad Input", -200, "I/O"
    text = as_csv(["tag", *HEADER], *beside([f"r{i}" for i in range(40)], values))
    table = read(text, na=["Bad Input", "I/O", -200])
    assert table.columns == ("a", "b", "c")
    assert np.isnan(table.values).sum(axis=0).tolist() == [1, 30, 2]


def test_a_code_in_single_precision(tmp_path):
    values = planted(-99.99, [1, 5], [0], readings(50, 2)).astype(np.float32)
    pq.write_table(pa.table(dict(zip("ab", values.T, strict=True))), tmp_path / "t.parquet")
    with pytest.raises(ValueError, match=r": -99\.99 stands"):
        read_table(tmp_path / "t.parquet")
    table = read_table(tmp_path / "t.parquet", na=-99.99)
    assert (table.values.dtype, np.isnan(table.values).sum()) == (np.float32, 2)


def test_the_low_end_of_a_scale_about_zero_is_no_code():
    answers = np.resize([1, 2, 2, 1, 0], (30, 4)).astype(float)
    answers[[3, 9], 1] = -2
    assert suspect(answers) is None
    assert suspect(np.resize([-10, 0, 10, 0, 10], (30, 2))) is None
    answers[:, 3] = np.resize([2, 3, 4], 30)
    answers[[4, 8], 3] = -2
    assert suspect(answers).text == "-2"


def test_a_price_that_ends_in_nines_as_the_others_do():
    prices = np.resize([4.99, 12.49, 7.99, 24.99, 15.0], (40, 1))
    assert suspect(planted(99.99, [3, 9], [0], prices.copy())) is None
    assert suspect(planted(999, [3, 9], [0], np.resize([149, 199, 349, 250], (40, 1)))) is None
    assert suspect(planted(9999.99, [3, 9], [0], prices.copy())).text == "9999.99"
    assert suspect(planted(99.99, [3, 9], [0], readings(40, 1) / 10)).text == "99.99"


def test_a_word_among_numbers_names_the_option(read):
    with pytest.raises(ValueError, match=r'give read_table\(na="Scan Timeout"\)'):
        read(as_csv(HEADER, *readings(9, 4), [1, "Scan Timeout", 2, 3], *readings(2, 4)))

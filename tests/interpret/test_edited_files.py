import numpy as np
import pandas as pd
import pytest
from saved_results import RESULTS, TABLE, read_parts, write_parts

import eckart

EDITS = {
    "short": lambda array: array[:-1],
    "text": lambda array: array.astype(str),
    "complex": lambda array: array * 1j,
    "infinite": lambda array: np.full(array.shape, np.inf),
}


def assert_refused(path, header, arrays):
    write_parts(path, header, arrays)
    with pytest.raises(ValueError, match="damaged"):
        eckart.load(path)


@pytest.mark.parametrize("edit", EDITS.values(), ids=EDITS)
@pytest.mark.parametrize("make", [eckart.factor_analysis, eckart.rank])
def test_an_edited_array_is_refused(make, edit, tmp_path):
    make(TABLE.to_numpy(), 2).save(path := tmp_path / "result")
    header, arrays = read_parts(path)
    fields = header["result"]["fields"].values()
    names = [field["array"] for field in fields if isinstance(field, dict) and "array" in field]
    assert len(names) >= 5
    for name in names:
        assert_refused(path, header, arrays | {name: edit(arrays[name])})


@pytest.mark.parametrize(
    ("kind", "name"), [("factors", "uniquenesses"), ("factors", "scale"), ("ranking", "weights")]
)
def test_zeros_that_would_be_divided_by_are_refused(kind, name, tmp_path):
    RESULTS[kind][0]().save(path := tmp_path / "result")
    header, arrays = read_parts(path)
    arrays[header["result"]["fields"][name]["array"]] *= 0
    assert_refused(path, header, arrays)


@pytest.mark.parametrize(
    ("kind", "name", "value"),
    [
        ("factors", "columns", []),
        ("factors", "missing", "skip"),
        ("factors", "rotation", "spin"),
        ("ranking", "missing", "skip"),
        ("ranking", "like", "sas"),
        ("mixed", "numeric", list("abcdx")),
        ("mixed", "categories", [["kind", list("wxyy")]]),
    ],
)
def test_an_edited_name_is_refused(kind, name, value, tmp_path):
    RESULTS[kind][0]().save(path := tmp_path / "result")
    header, arrays = read_parts(path)
    header["result"]["fields"][name] = value
    assert_refused(path, header, arrays)


@pytest.mark.parametrize(
    "names", [range(6), pd.date_range("2020", periods=6), [("a", j) for j in range(6)]]
)
def test_mixed_data_loads_whatever_its_columns_are_called(names, tmp_path):
    table = TABLE.assign(kind=[True, False, 1.5, "x"] * 10).set_axis(list(names), axis=1)
    analysis = eckart.analyze(table, 2, categorical=[table.columns[-1]])
    analysis.save(tmp_path / "mixed")
    loaded = eckart.load(tmp_path / "mixed")
    np.testing.assert_allclose(loaded.transform(table), analysis.scores, atol=1e-12)

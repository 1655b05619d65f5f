"""Other people's files, against answers worked out with explicit options for each."""

import csv
import json

import numpy as np
import pytest
from reference import reference_file, shared_path

from eckart.files.reading import read_table

STEMS = """air_pollution car_sales chicken_bones_correlation china_trade gene_expression mvstats5
octane_nir ozone provinces_long tunisia_temperatures water_treatment world_2023 yearbook_employment
yearbook_gdp""".split()  # noqa: SIM905


@pytest.mark.parametrize("stem", STEMS)
def test_saved_tables(stem):
    known = json.loads(shared_path("data", "tables", f"{stem}.expected.json").read_text("utf-8"))
    sheet = known["sheet"] if stem == "mvstats5" else None
    table = read_table(shared_path("data", "tables", known["data_file"]), sheet=sheet)

    assert list(table.columns) == [
        c for c in known["numeric_columns"] if c not in known["id_like_columns"]
    ]
    assert known["label_column"] == (
        None if table.labels is None or table.is_matrix else table.label_name
    )
    assert set(table.others) == {*known["text_columns"], *known["id_like_columns"]} - {
        known["label_column"]
    }
    complete = table.values[~np.isnan(table.values).any(axis=1)]
    assert (len(table.values), len(complete)) == (known["n_rows"], known["n_complete_rows"])
    correlation = complete if table.is_matrix else np.atleast_2d(np.corrcoef(complete.T))
    eigenvalues = np.linalg.eigvalsh(correlation)[::-1][:10]
    np.testing.assert_allclose(eigenvalues, known["correlation_eigenvalues"], rtol=1e-8)


@pytest.mark.parametrize(
    ("name", "text_columns"),
    {
        "arwu_2015": ["university", "rank_band"],
        "decathlon": ["athlete", "Competition"],
        "harman74": ["variable"],
        "hbk": [],
        "octane": [],
        "orange": [],
        "pitprops": ["variable"],
        "quakes": [],
        "usarrests": ["state"],
        "wine_famd": ["wine", "Label", "Soil"],
    }.items(),
)
def test_reference_tables(name, text_columns):
    with reference_file(name).open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    table = read_table(reference_file(name))
    assert list(table.columns) == [column for column in rows[0] if column not in text_columns]
    values = [[float(row[column] or "nan") for column in table.columns] for row in rows]
    np.testing.assert_array_equal(table.values, values)
    assert table.is_matrix == (text_columns == ["variable"])

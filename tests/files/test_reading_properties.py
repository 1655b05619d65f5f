"""Seeded properties: quirks change nothing, and neither does the way that a file is batched."""

import gzip
import re

import numpy as np
import pytest
from table_files import force_small_batches, quirky_table

from eckart.files.options import ReadOptions
from eckart.files.reading import open_table, read_table

PIECES = [bytes([byte]) for byte in b'",;\t \n\r#-.x1(%_\0']
PIECES += [b"NA", b"e9", b"e999", b"Total", b'""', b"\n\n"]


@pytest.mark.parametrize("is_batched", [False, True])
def test_quirks_do_not_change_the_table(tmp_path, monkeypatch, is_batched):
    if is_batched:
        force_small_batches(monkeypatch, 600)
    for seed in range(60 if is_batched else 250):
        known = quirky_table(seed)
        (tmp_path / "t.csv").write_bytes(known.data)
        table = read_table(tmp_path / "t.csv")
        np.testing.assert_array_equal(table.values, known.values, err_msg=f"seed {seed}")
        assert list(table.columns) == known.columns, seed
        assert known.labels == (None if table.labels is None else list(table.labels)), seed


def mutated(seed):
    rng = np.random.default_rng(seed)
    data = quirky_table(seed).data
    data = bytearray(gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data)
    for _ in range(rng.integers(1, 5)):
        at = rng.integers(min(len(data), rng.choice([60, 10**6])) + 1)
        removed = rng.choice([0, 0, 1, 1, 8, 10**6], p=[0.3, 0.2, 0.2, 0.15, 0.1, 0.05])
        data[at : at + removed] = PIECES[rng.integers(len(PIECES))] * rng.integers(2)
    return bytes(data)


def outcome(path, options):
    """A table's content, or None if it was refused in one line that names the file."""
    try:
        table = open_table(path, options).read()
    except ValueError as error:
        message = str(error)
    else:
        assert table.values.shape == (len(table.values), len(table.columns))
        assert not np.isinf(table.values).any()
        labels = None if table.labels is None else list(table.labels)
        others = {name: list(cells) for name, cells in table.others.items()}
        return (table.values + 0).tobytes(), table.columns, labels, others, sorted(table.remarks)
    assert message.startswith(str(path))
    assert not re.search(r"[\x00-\x1f]", message)
    return None


def test_mutated_files_end_in_tables_or_clear_errors(tmp_path):
    choices = [{}, {}, {"transpose": True}, {"matrix": True}, {"columns": ["size0", "size1"]}]
    outcomes = []
    for seed in range(400):
        (tmp_path / "t.csv").write_bytes(mutated(seed))
        outcomes.append(outcome(tmp_path / "t.csv", ReadOptions(**choices[seed % len(choices)])))
    assert 40 < outcomes.count(None) < 360


def test_mutated_files_are_read_alike_in_bulk_and_row_by_row(tmp_path, monkeypatch):
    options = ReadOptions(encoding="latin-1")
    for seed in range(80):
        (tmp_path / "t.csv").write_bytes(mutated(seed))
        whole = outcome(tmp_path / "t.csv", options)
        with monkeypatch.context() as patch:
            force_small_batches(patch, 600)
            assert outcome(tmp_path / "t.csv", options) == whole, seed

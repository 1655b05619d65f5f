import numpy as np
import pandas as pd
import pytest
from table_files import force_small_batches

import eckart


@pytest.mark.parametrize("is_batched", [False, True])
@pytest.mark.parametrize("write", ["to_csv", "to_parquet"])
def test_whole_numbers_above_float64_keep_their_digits(tmp_path, monkeypatch, write, is_batched):
    small = np.random.default_rng(0).integers(0, 100, (200, 2))
    frame = pd.DataFrame(small + np.array([0, 1_700_000_000_000_000_000]), columns=["load", "tick"])
    getattr(frame, write)(tmp_path / "t", index=False)
    if is_batched:
        force_small_batches(monkeypatch)
        monkeypatch.setattr("eckart.sources.files.BLOCK_VALUES", 10)
    truth = np.linalg.eigvalsh(np.cov(small.T))[::-1]
    for data in tmp_path / "t", eckart.read_table(tmp_path / "t"):
        model = eckart.pca(data)
        np.testing.assert_allclose(model.eigenvalues, truth)
        np.testing.assert_allclose(np.var(model.transform(data).values, axis=0, ddof=1), truth)
    assert not eckart.read_table(tmp_path / "t").others

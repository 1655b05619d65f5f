import numpy as np
import onnxruntime
import pytest
from numpy.testing import assert_allclose
from running import WINE, misuse, refusal, run

import eckart


@pytest.mark.parametrize(("options", "dtype"), [((), "f4"), (("--dtype", "float64"), "f8")])
def test_the_file_gives_the_models_scores(tmp_path, options, dtype):
    saved, exported = tmp_path / "wine.npz", tmp_path / "wine.onnx"
    run("fit", WINE, "-k", 3, "--scale", "--model", saved)
    assert "13 columns to 3 scores" in run("export", saved, "-o", exported, *options).stdout
    rows = eckart.read_table(WINE).values
    session = onnxruntime.InferenceSession(str(exported), providers=["CPUExecutionProvider"])
    (scores,) = session.run(None, {"rows": rows.astype(dtype)})
    assert_allclose(scores, eckart.load(saved).transform(rows), atol=1e-5)


def test_refusals(tmp_path):
    saved, exported = tmp_path / "model.npz", tmp_path / "model.onnx"
    eckart.kernel_pca(np.random.default_rng(0).random((20, 3)), 2).save(saved)
    assert "'kernel', which cannot be exported" in refusal("export", saved, "-o", exported)
    assert WINE.name in refusal("export", WINE, "-o", exported)
    assert ".onnx" in misuse("export", saved, "-o", tmp_path / "scores.csv")
    assert "standard input" in misuse("export", "-", "-o", exported)
    assert not exported.exists()

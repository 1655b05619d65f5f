"""Exported models, run by onnxruntime and by PyTorch."""

import io
import json
from typing import ClassVar

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import eckart
from eckart.decompose import Options, fit, prepare
from eckart.schema import record
from eckart.serving import onnx_file
from eckart.steps.step import Step

RANDOM = np.random.default_rng(0)
ROWS = RANDOM.standard_normal((200, 2)) @ RANDOM.random((2, 6)) + RANDOM.random((200, 6)) + 9
# Rows that float32 holds exactly, with means 100,000 times their spread.
FAR = (ROWS + 1e5 * np.arange(1, 7)).astype(np.float32).astype(np.float64)


def session_of(path):
    return onnxruntime.InferenceSession(str(path), providers=["CPUExecutionProvider"])


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.fixture(params=["onnx", "torch"])
def serve(request, tmp_path):
    def by_onnx(model, rows):
        model.to_onnx(tmp_path / "model.onnx", dtype=rows.dtype)
        onnx.checker.check_model(tmp_path / "model.onnx", full_check=True)
        return session_of(tmp_path / "model.onnx").run(None, {"rows": rows})[0]

    def by_torch(model, rows):
        return model.to_torch()(request.getfixturevalue("torch").from_numpy(rows)).numpy()

    return by_onnx if request.param == "onnx" else by_torch


def assert_serves(serve, model, rows, expected):
    size = np.abs(expected).max()
    for dtype, tolerance in (np.float32, 3e-6), (np.float64, 1e-9):
        scores = serve(model, rows.astype(dtype))
        assert scores.dtype == dtype
        assert_allclose(scores, expected, rtol=0, atol=tolerance * size)


def test_the_scores_are_those_of_an_svd_though_means_are_large(serve):
    standard = (FAR - FAR.mean(axis=0)) / FAR.std(axis=0, ddof=1)
    model = eckart.pca(FAR, 3, scale=True, whiten=True)
    left, _, axes = np.linalg.svd(standard, full_matrices=False)
    signs = np.sign(np.vecdot(axes[:3], model.components))
    assert_serves(serve, model, FAR, left[:, :3] * signs * 199**0.5)


FITS = {
    "uncentred": lambda: eckart.pca(FAR, 2, center=False),
    "float32": lambda: eckart.pca(FAR.astype(np.float32), 2),
    "sparse": lambda: eckart.sparse_pca(FAR, 2, nonzeros=3, scale=True),
    "robust": lambda: eckart.robust_pca(FAR, 2),
    "factors": lambda: eckart.factor_analysis(FAR, 2),
    "analysis": lambda: eckart.analyze(FAR, 2),
    "pod": lambda: eckart.pod(FAR, 2),
    "pod with a mass": lambda: eckart.pod(FAR, 2, mass=np.arange(1.0, 7)),
}


@pytest.mark.parametrize("kind", FITS)
def test_every_kind_gives_the_scores_of_its_transform(serve, kind):
    model = FITS[kind]()
    assert_serves(serve, model, FAR, model.transform(FAR))


def test_results_without_one_matrix_do_not_offer_to_serve():
    for result in eckart.low_rank_plus_sparse(ROWS), eckart.kernel_pca(ROWS, 2), eckart.rank(ROWS):
        assert not hasattr(result, "to_onnx")
    mixed = pd.DataFrame(ROWS).assign(kind=["a", "b"] * 100)
    with pytest.raises(ValueError, match="categorical"):
        eckart.analyze(mixed, categorical="kind").to_onnx("never.onnx")


class OnArrays(Step):
    name: ClassVar[str] = "mystery"

    def apply(self, block):
        return block.with_values(self.on(block.to_numpy()), None)


@record
class Smooth(OnArrays):
    """Linear, and without an undo."""

    def on(self, rows):
        return 0.75 * rows + 0.25 * np.roll(rows, 1, axis=1) + 3

    def folded(self, matrix, bias):
        return 0.75 * matrix + 0.25 * np.roll(matrix, -1, axis=0), bias + 3 * matrix.sum(axis=0)


@record
class Curved(OnArrays):
    """It uses every operator."""

    def on(self, rows):
        logs = np.log(rows / rows.sum(axis=1, keepdims=True) * 100 + 1)
        return np.clip(np.arange(6) - 4 / np.sqrt(logs) * logs, -5, -2.77)[:, [4, 2, 3]] - 1

    def served(self, rows):
        logs = (rows / rows.row_sums() * 100 + 1).log()
        unclipped = np.arange(6) - 4 / logs.sqrt() * logs
        return unclipped.maximum(-5).minimum(-2.77).select([4, 2, 3]) - 1


@record
class Undescribed(OnArrays):
    def on(self, rows):
        return np.tanh(rows - 9)


def with_steps(rows, *steps):
    model = fit(prepare(rows), Options(2, steps=steps))[0]
    for step in steps:
        rows = step.on(rows)
    return model, (rows - rows.mean(axis=0)) @ model.components.T


def test_linear_steps_are_folded_and_keep_their_digits(serve):
    model, expected = with_steps(FAR, Smooth(), Smooth())
    assert_serves(serve, model, FAR, expected)


def test_a_step_describes_itself_once_for_both_targets(serve):
    model, expected = with_steps(ROWS, Smooth(), Curved(), Smooth())
    assert_allclose(serve(model, ROWS), expected, atol=1e-12)
    assert_allclose(serve(model, ROWS.astype(np.float32)), expected, atol=5e-6)


def test_any_other_step_is_refused_by_name(serve, tmp_path):
    for steps in (Undescribed(), Smooth()), (Smooth(), Curved(), Undescribed()):
        with pytest.raises(ValueError, match="step mystery cannot be exported"):
            serve(with_steps(ROWS, *steps)[0], ROWS)
    assert not list(tmp_path.iterdir())


def test_a_missing_cell_spoils_its_own_row_alone(serve):
    rows = ROWS[:3].copy()
    rows[1, 2] = np.nan
    scores = serve(eckart.pca(ROWS, 2, missing="fit"), rows)
    assert np.isnan(scores).tolist() == [[False] * 2, [True] * 2, [False] * 2]


def test_the_file_names_its_columns_and_takes_any_number_of_rows(tmp_path):
    eckart.pca(pd.DataFrame(ROWS, columns=[*"abcde", "重量"]), 2).to_onnx(tmp_path / "m.onnx")
    session = session_of(tmp_path / "m.onnx")
    names = {
        key: json.loads(text) for key, text in session.get_modelmeta().custom_metadata_map.items()
    }
    assert names == {"columns": [*"abcde", "重量"], "names": ["PC1", "PC2"]}
    for n in 0, 1, 7:
        assert session.run(["scores"], {"rows": ROWS[:n].astype(np.float32)})[0].shape == (n, 2)


def test_what_a_file_cannot_hold_or_would_destroy(tmp_path, monkeypatch):
    model, path, table = eckart.pca(ROWS, 2), tmp_path / "m.onnx", tmp_path / "data.csv"
    table.write_text("a,b")
    with pytest.raises(FileExistsError):
        model.to_onnx(table)
    assert table.read_text() == "a,b"
    with pytest.raises(ValueError, match="float64"):
        eckart.pca(ROWS * 1e100, 2).to_onnx(path)
    for dtype in "float16", "double precision", None, 3:
        with pytest.raises(ValueError, match="dtype cannot be"):
            model.to_onnx(path, dtype=dtype)
    monkeypatch.setattr(onnx_file, "MOST_BYTES", 50)
    with pytest.raises(ValueError, match="fewer components"):
        model.to_onnx(path)
    assert not path.exists()


def test_the_module_passes_gradients_and_trains_nothing(torch):
    model = eckart.pca(ROWS, 2, scale=True)
    layer, rows = model.to_torch(), torch.tensor(ROWS[:6].reshape(2, 3, 6), requires_grad=True)
    layer(rows)[1, 2, 0].backward()
    assert_allclose(rows.grad[1, 2], model.components[0] / model.scale)
    assert not list(layer.parameters())
    assert layer(rows.bfloat16()).dtype == layer(rows.int()).dtype == torch.float32
    with pytest.raises(ValueError, match="expecting 6"):
        layer(rows[..., :1])


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_the_module_can_be_narrowed_saved_and_traced(torch):
    model, rows, file = eckart.pca(FAR, 2), torch.tensor(FAR).float(), io.BytesIO()
    layer = model.to_torch().float()
    torch.save(layer, file)
    file.seek(0)
    exported = torch.export.export(layer, (rows,)).module()
    for each in layer, torch.load(file, weights_only=False), torch.jit.trace(layer, rows), exported:
        assert_allclose(each(rows), model.transform(FAR), atol=1e-5)

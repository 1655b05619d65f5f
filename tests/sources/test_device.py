import array_api_strict as strict
import numpy as np
import pytest

import eckart
from eckart.sources import device, processors
from eckart.sources.device import Device, open_device
from eckart.sources.processors import CPU, Processor, fetched


def prescribed(n, p, smallest):
    """Rows around 100 whose eigenvalues fall evenly in their logarithm, from 1."""
    rng = np.random.default_rng(0)
    scores = np.linalg.qr(np.c_[np.ones(n), rng.standard_normal((n, p))])[0][:, 1:]
    axes = np.linalg.qr(rng.standard_normal((p, p)))[0]
    return scores * np.sqrt(np.geomspace(1, smallest, p) * (n - 1)) @ axes + 100


def eigenvalues(rows):
    rows = np.asarray(rows, np.float64)
    return np.linalg.svd(rows - rows.mean(axis=0), compute_uv=False) ** 2 / (len(rows) - 1)


def on(name, rows):
    return Device(strict.asarray(rows, device=strict.Device(name)))


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.fixture
def _tf32(monkeypatch):
    """Products whose float32 factors keep ten bits."""

    def times(self, left, right):
        if self.dtype == np.float64:
            return left @ right
        cut = [(fetched(x).view(np.int32) & -(2**13)).view(np.float32) for x in (left, right)]
        return self.put(cut[0] @ cut[1], np.dtype(np.float32))

    monkeypatch.setattr(Processor, "times", times)


def test_a_tensor_in_main_memory_is_not_copied(torch):
    tensor = torch.ones(9, 3, requires_grad=True)
    assert open_device(tensor).values.ctypes.data == tensor.data_ptr()


@pytest.mark.parametrize("wrap", [open_device, Device.of])
@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "int32", "uint8", "bool"])
def test_every_type_of_tensor(torch, wrap, dtype):
    tensor = torch.tensor(np.random.default_rng(0).poisson(0.9, (80, 5))).to(getattr(torch, dtype))
    model = eckart.pca(wrap(tensor))
    np.testing.assert_allclose(model.eigenvalues, eigenvalues(tensor.double()), rtol=1e-5)
    scores = model.transform(wrap(tensor))
    assert scores.dtype == (torch.float32 if "float" in dtype else torch.float64)
    assert torch.allclose(model.inverse_transform(scores).float(), tensor.float(), atol=1e-5)


def test_autocast_costs_no_accuracy(torch):
    tensor = torch.tensor(prescribed(600, 8, 0.01), dtype=torch.float32)
    model = eckart.pca(tensor, 3)
    with torch.autocast("cpu"):
        scores = model.transform(Device(tensor))
    assert torch.allclose(scores, model.transform(tensor), atol=1e-5)


@pytest.mark.usefixtures("_tf32")
@pytest.mark.parametrize("name", ["device1", "no_float64"])
def test_tf32_costs_no_accuracy(name):
    rows = prescribed(600, 8, 0.01).astype(np.float32)
    block = on(name, rows)
    assert block.home.reaching(block.dtype) is (block.home if name == "device1" else CPU)
    found = np.linalg.eigvalsh(block.moments("float32").covariance)[::-1]
    np.testing.assert_allclose(found, eigenvalues(rows), rtol=1e-9)
    model = eckart.pca(rows, 3)
    np.testing.assert_allclose(fetched(model.transform(block)), model.transform(rows), atol=1e-5)


@pytest.mark.parametrize(
    ("name", "dtype", "smallest", "k"),
    [
        ("device1", np.float64, 1e-12, None),
        ("no_float64", np.float32, 1e-6, None),
        ("no_float64", np.float32, 1e-30, 6),
        ("no_float64", np.float32, 0.1, 3),
        ("no_float64", np.int32, 0.1, 3),
    ],
)
def test_hard_spectra_in_several_runs(name, dtype, smallest, k, monkeypatch):
    monkeypatch.setattr(device, "CHUNK_VALUES", 1100 * 30)
    monkeypatch.setattr(processors, "CHUNK_VALUES", 1000)
    rows = prescribed(2500, 30, smallest).astype(dtype)
    model = eckart.pca(on(name, rows), k)
    error = np.abs(model.eigenvalues / eigenvalues(rows)[:k] - 1)
    assert error.max() < (1e-4 if dtype == np.float32 else 1e-8)


def test_a_device_without_float64_does_the_ordinary_work_itself():
    model = eckart.pca(on("no_float64", prescribed(900, 9, 0.1).astype(np.float32)), 3)
    assert "float32 on array_api_strict.Device('no_float64')" in model.solver


def test_missing_cells_and_extreme_sizes():
    rows = prescribed(90, 5, 0.1)
    scaled = eckart.pca(on("device1", rows * 1e200))
    np.testing.assert_allclose(scaled.deviations / 1e200, eigenvalues(rows) ** 0.5)
    rows[7, 2] = np.nan
    block = on("device1", rows)
    with pytest.raises(ValueError, match=r"column 2 has a missing .* row index 7"):
        eckart.pca(block)
    for missing in "drop", "fit":
        model, reference = (eckart.pca(data, 2, missing=missing) for data in (block, rows))
        np.testing.assert_allclose(model.eigenvalues, reference.eigenvalues)
        scores = model.transform(block)
        assert scores.device == strict.Device("device1")
        np.testing.assert_allclose(fetched(scores), reference.transform(rows), atol=1e-7)


def test_refusals(torch):
    for tensor, message in [
        (torch.ones(4), "2-D"),
        (torch.ones(4, 2, dtype=torch.complex64), "Complex"),
        (torch.eye(3).to_sparse(), "SciPy sparse"),
    ]:
        with pytest.raises(ValueError, match=message):
            eckart.pca(tensor)

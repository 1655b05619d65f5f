import os
import subprocess
import sys

import array_api_strict as strict
import numpy as np
import pytest

import eckart
from eckart import device_arrays
from eckart.device_arrays import fetched
from eckart.sources import device, processors
from eckart.sources.device import Device, open_device
from eckart.sources.processors import CPU, Processor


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


@pytest.fixture
def _accelerator(monkeypatch):
    """Arrays in main memory take the path of those on a GPU."""
    monkeypatch.setattr(device, "_is_in_main_memory", lambda array: False)


@pytest.fixture
def traffic(monkeypatch, _accelerator):
    """The bytes of each array that comes to main memory."""
    sizes = []

    def counted(array):
        sizes.append(fetched(array).nbytes)
        return fetched(array)

    monkeypatch.setattr(device, "fetched", counted)
    return sizes


@pytest.fixture
def _like_cupy(monkeypatch, _accelerator):
    """Strict arrays that, like CuPy's, have no `mT` and are computed only on the current device."""
    kind, current = type(strict.asarray(0)), [strict.Device("CPU_DEVICE")]
    make = kind._new.__func__

    def made_on_the_current_device(cls, values, /, device):
        # A slice is a view, for which CuPy runs nothing, and asarray enters its own device.
        caller = sys._getframe(1).f_code.co_name
        assert caller in ("__getitem__", "asarray") or device == current[-1], caller
        return make(cls, values, device=device)

    def leave(*_):
        current.pop()

    monkeypatch.setattr(kind, "_new", classmethod(made_on_the_current_device))
    monkeypatch.setattr(kind, "get", lambda self: self._array.copy(), raising=False)
    monkeypatch.delattr(kind, "mT")
    monkeypatch.setattr(strict.Device, "__enter__", lambda own: current.append(own), raising=False)
    monkeypatch.setattr(strict.Device, "__exit__", leave, raising=False)
    monkeypatch.setattr(device_arrays, "_library_of", {kind: "cupy"}.get)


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


@pytest.mark.filterwarnings("ignore:overflow", "ignore:invalid value")
@pytest.mark.parametrize("size", [1e-30, 1e-21, 1e-19, 1e20, 1e35])
@pytest.mark.parametrize("shape", [(200, 6), (12, 3000)])
def test_squares_beyond_float32_on_a_device_without_float64(size, shape):
    rows = np.random.default_rng(0).standard_normal(shape) * np.geomspace(1, 0.01, shape[1])
    rows = (rows * size).astype(np.float32)
    model = eckart.pca(on("no_float64", rows), 3)
    np.testing.assert_allclose(model.eigenvalues, eigenvalues(rows)[:3], rtol=1e-4)
    reference = eckart.pca(rows, 3)
    np.testing.assert_allclose(model.components, reference.components, atol=1e-4)
    found = model.reconstruction_error(on("no_float64", rows))
    np.testing.assert_allclose(found, reference.reconstruction_error(rows), rtol=1e-3)


@pytest.mark.parametrize("split", ["left", "right"])
def test_a_factor_split_in_two_bfloat16_does_not_pass_for_float32(torch, monkeypatch, split):
    def sixteen_bits(factor):
        high = factor.bfloat16().float()
        return high + (factor - high).bfloat16().float()

    def times(self, left, right):
        return sixteen_bits(left) @ right if split == "left" else left @ sixteen_bits(right)

    home, single = Processor.of(torch.ones(2, 2)), np.dtype(np.float32)
    assert home.reaching(single).dtype == np.float32
    monkeypatch.setattr(Processor, "times", times)
    assert home.reaching(single).dtype == np.float64


@pytest.mark.usefixtures("_like_cupy")
@pytest.mark.parametrize("shape", [(10_000, 64), (20, 3000)])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_cupy_works_on_the_arrays_own_gpu(shape, dtype):
    rows = (np.random.default_rng(0).standard_normal(shape) / np.arange(1, shape[1] + 1)).astype(
        dtype
    )
    array, weights = on("device1", rows).values, np.arange(shape[0]) % 3
    with pytest.raises(AssertionError):
        array + 1
    model = eckart.pca(array, 2, weights=weights, missing="drop")
    expected = eigenvalues(np.repeat(rows, weights, axis=0))[:2]
    np.testing.assert_allclose(model.eigenvalues, expected, rtol=1e-4)
    back = model.inverse_transform(model.transform(array))
    assert back.device == array.device
    errors = ((fetched(back) - rows) ** 2).sum(axis=1)
    np.testing.assert_allclose(model.reconstruction_error(array), errors, rtol=1e-3)
    in_batches = eckart.pca([array[:7, :], array[7:, :]], 2)
    np.testing.assert_allclose(in_batches.eigenvalues, eigenvalues(rows)[:2], rtol=1e-4)


@pytest.mark.parametrize("fit", [eckart.pca, eckart.analyze])
def test_weights_may_be_any_array_that_rows_may(torch, fit):
    rows, counts = prescribed(60, 4, 0.1), np.arange(60.0) % 3
    expected = fit(rows, 2, weights=counts).eigenvalues
    for weights in [
        torch.tensor(counts, requires_grad=True),
        torch.tensor(counts).bfloat16(),
        strict.asarray(counts, device=strict.Device("device1")),
    ]:
        np.testing.assert_array_equal(fit(rows, 2, weights=weights).eigenvalues, expected)


@pytest.mark.parametrize("container", [list, iter])
@pytest.mark.parametrize("p", [32, 128])
def test_short_batches_are_joined_on_the_device(torch, traffic, container, p):
    tensor = torch.tensor(prescribed(6400, p, 0.01), dtype=torch.float32)
    model = eckart.pca(container(tensor.split(16)), 4)
    assert sum(traffic) < tensor.nbytes / 4
    np.testing.assert_allclose(model.eigenvalues, eigenvalues(tensor)[:4], rtol=1e-4)


@pytest.mark.usefixtures("_accelerator")
def test_joined_batches_may_share_a_buffer_differ_in_kind_and_have_weights(torch):
    rows, counts = prescribed(60, 4, 0.1), np.arange(60) % 4

    def batches():
        buffer = torch.empty(10, 4, dtype=torch.float64)
        for start in range(0, 60, 10):
            part = rows[start : start + 10]
            yield part if start == 30 else buffer.copy_(torch.tensor(part))

    found = eckart.pca(batches, weights=counts).eigenvalues
    np.testing.assert_allclose(found, eigenvalues(np.repeat(rows, counts, axis=0)))
    rows[47, 1] = np.inf
    with pytest.raises(ValueError, match="row index 47"):
        eckart.pca(batches)


@pytest.mark.parametrize("name", ["device1", "no_float64"])
def test_reconstruction_errors_are_found_on_the_device(traffic, name):
    rows = prescribed(2000, 40, 0.1).astype(np.float32)
    model = eckart.pca(rows, 30, scale=True, missing="drop")
    found = model.reconstruction_error(on(name, rows))
    assert sum(traffic) <= 8 * len(rows)
    np.testing.assert_allclose(found, model.reconstruction_error(rows), rtol=1e-4)
    rows[3, 5] = np.nan
    assert np.isnan(model.reconstruction_error(on(name, rows))).nonzero()[0].tolist() == [3]


@pytest.mark.parametrize("dtype", [np.float32, np.uint8])
def test_a_float64_model_scores_rows_on_a_device_without_float64(traffic, dtype):
    rows = prescribed(500, 8, 0.1)
    model, new = eckart.pca(rows, 3), rows.astype(dtype)
    scores = model.transform(on("no_float64", new).values)
    back = model.inverse_transform(scores)
    assert not traffic
    np.testing.assert_allclose(fetched(scores), model.transform(new), atol=2e-6)
    np.testing.assert_allclose(fetched(back), model.inverse_transform(fetched(scores)), rtol=1e-6)


WITH_JAX = """
import jax, numpy as np, pytest, eckart
from jax.experimental.sparse import BCOO
from jax.sharding import AxisType, NamedSharding, PartitionSpec

from eckart.sources import device

rows = np.random.default_rng(0).standard_normal((40, 6), np.float32)
narrow = jax.numpy.asarray(rows, jax.numpy.bfloat16)
truth = np.linalg.eigvalsh(np.cov(np.asarray(narrow, float).T))[::-1]
assert np.allclose(eckart.pca(narrow).eigenvalues, truth, rtol=1e-4)
with pytest.raises(ValueError, match="SciPy"):
    eckart.pca(BCOO.fromdense(rows))

expected = eckart.pca(rows, 3)
for in_main_memory, kind, axes in [
    (True, AxisType.Auto, ["d"]),
    (False, AxisType.Auto, [None, "d"]),
    (False, AxisType.Explicit, ["d"]),
]:
    device._is_in_main_memory = lambda array: in_main_memory
    mesh = jax.make_mesh((2,), ("d",), axis_types=(kind,))
    sharded = jax.device_put(rows, NamedSharding(mesh, PartitionSpec(*axes)))
    model = eckart.pca(sharded, 3)
    back = model.inverse_transform(model.transform(sharded))
    assert isinstance(back, jax.Array)
    assert np.allclose(back, expected.inverse_transform(expected.transform(rows)), atol=1e-5)
"""


def test_jax_arrays_in_bfloat16_sparse_or_sharded():
    """In a process of its own, since JAX's threads would make later tests' forks unsafe."""
    pytest.importorskip("jax")
    two_devices = os.environ | {"XLA_FLAGS": "--xla_force_host_platform_device_count=2"}
    subprocess.run([sys.executable, "-c", WITH_JAX], env=two_devices, check=True)


def test_a_tensor_on_a_device_that_dlpack_cannot_name(torch, monkeypatch):
    monkeypatch.setattr(torch.Tensor, "__dlpack_device__", None)
    rows = prescribed(30, 4, 0.1)
    np.testing.assert_allclose(eckart.pca(torch.tensor(rows)).eigenvalues, eigenvalues(rows))


@pytest.mark.usefixtures("_accelerator")
def test_a_flat_array_is_one_row(torch):
    rows = prescribed(30, 4, 0.1)
    model = eckart.pca(rows, 2)
    for row in torch.tensor(rows[0], requires_grad=True), on("device1", rows).values[0, :]:
        scores = model.transform(row)
        assert (type(scores), tuple(scores.shape)) == (type(row), (2,))
        np.testing.assert_allclose(fetched(scores), model.transform(rows[0]))
        assert model.inverse_transform(scores).shape == (4,)
        assert model.reconstruction_error(row) == pytest.approx(model.reconstruction_error(rows[0]))


def test_a_stack_is_fetched_from_its_device(torch):
    stack = prescribed(60, 4, 0.1).reshape(12, 5, 4)
    expected = eckart.tucker(stack, 2).core
    tensor = torch.tensor(stack, requires_grad=True)
    for given in strict.asarray(stack, device=strict.Device("device1")), tensor, list(tensor):
        np.testing.assert_allclose(eckart.tucker(given, 2).core, expected)

import math
import tracemalloc

import numpy as np
import pytest

from eckart.numerics import compiled_gram
from eckart.numerics.gram import by_blas, by_kernel, cross_products
from eckart.numerics.kernels.processor import HAS_AVX2

ROUTES = [by_blas, by_kernel]
# Each side of a vector, a tile, a band and a block.
SHAPES = [(1, 1), (2, 9), (15, 2), (17, 8), (255, 25), (513, 49), (1031, 97), (2500, 131)]
needs_int16 = pytest.mark.skipif(not HAS_AVX2, reason="products in int16 are for x86")


def data(n, p, dtype=np.float64):
    rng = np.random.default_rng([n, p])
    rows = (rng.normal(size=(n, p)) * rng.uniform(1, 9, p) + rng.uniform(30, 60, p)).astype(dtype)
    return rows, np.rint(rows.mean(axis=0, dtype=np.float64))


def truth(rows, shift, weights=None):
    """Rounded once, on any platform: `longdouble` is only a float64 on Windows and Apple's Arm."""
    shifted = rows - np.asarray(shift, float)
    weighted = shifted if weights is None else shifted * weights[:, None]
    # Products of 18 bits by 18 add up exactly, and what they leave out is too small to matter.
    coarse, coarse_weighted = coarsened(shifted), coarsened(weighted)
    rest = (weighted - coarse_weighted).T @ shifted + coarse_weighted.T @ (shifted - coarse)
    return np.array([math.fsum(column) for column in weighted.T]), coarse_weighted.T @ coarse + rest


def coarsened(values):
    unit = np.ldexp(1.0, np.frexp(abs(values).max(axis=0))[1] - 18)
    return np.rint(values / unit) * unit


def assert_right(result, rows, shift, weights=None):
    """Holds a result to the accuracy that it claims for itself."""
    sums, gram = truth(rows, shift, weights)
    norms = np.sqrt(gram.diagonal())
    allowed = 30 * result.unit_roundoff * np.outer(norms, norms)
    if result.steps is not None:
        allowed += 3 * (np.outer(norms, result.steps) + np.outer(result.steps, norms))
    assert result.gram.dtype == result.sums.dtype == np.float64
    assert (abs(result.gram - gram) <= allowed).all()
    assert np.array_equal(result.gram, result.gram.T)
    weight = len(rows) if weights is None else weights.sum()
    precision = 1e-15 if result.unit_roundoff < 1e-10 else 1e-7
    assert (abs(result.sums - sums) <= precision * norms * np.sqrt(weight)).all()


def layouts(rows):
    spread = np.repeat(np.repeat(rows, 2, axis=0), 2, axis=1)
    unaligned = np.frombuffer(b"\0" + rows.tobytes(), rows.dtype, offset=1).reshape(rows.shape)
    return [
        np.asfortranarray(rows),
        np.pad(rows, 3)[3:-3, 3:-3],
        np.asfortranarray(np.pad(rows, 3))[3:-3, 3:-3],
        spread[::2, ::2],
        rows[::-1].copy()[::-1],
        np.asfortranarray(rows[:, ::-1])[:, ::-1],
        rows.astype(rows.dtype.newbyteorder()),
        unaligned,
    ]


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize(
    ("dtype", "arithmetic"), [("f8", "float64"), ("f4", "float32"), ("f4", "int16")]
)
def test_ragged_sizes_in_every_layout(route, dtype, arithmetic):
    for shape in SHAPES:
        rows, shift = data(*shape, dtype)
        rows.flags.writeable = False
        result = route(rows, shift, arithmetic)
        assert_right(result, rows, shift)
        for same in layouts(rows):
            other = route(same, shift, arithmetic)
            scale = result.gram.max() * (30 * result.unit_roundoff if route is by_blas else 1e-15)
            np.testing.assert_allclose(other.gram, result.gram, rtol=0, atol=scale)
            np.testing.assert_allclose(other.sums, result.sums, rtol=0, atol=1e-9)


def test_kernel_agrees_with_blas_on_random_shapes():
    rng = np.random.default_rng(0)
    for n, p in zip(rng.integers(1, 1500, 40), rng.integers(1, 200, 40), strict=True):
        rows, shift = data(n, p)
        ours, theirs = by_kernel(rows, shift, "float64"), by_blas(rows, shift, "float64")
        np.testing.assert_allclose(ours.gram, theirs.gram, rtol=0, atol=1e-14 * theirs.gram.max())


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize(("dtype", "read_as"), [("float16", "float32"), ("longdouble", "float64")])
def test_other_floats_are_read_as_the_nearest_usual_type(route, dtype, read_as):
    rows, shift = data(700, 130, dtype)
    result, expected = route(rows, shift, read_as), route(rows.astype(read_as), shift, read_as)
    assert np.array_equal(result.gram, expected.gram)


@pytest.mark.parametrize("route", ROUTES)
def test_float32_sums_drift_no_further_than_one_block_allows(route):
    # Equal terms round the same way each time, and tiny ones after a large one are lost.
    rows = np.random.default_rng(5).random((20_000, 300)) < np.geomspace(2e-4, 0.5, 300)
    rows[0] = True
    shift = rows.mean(axis=0, dtype=np.float32).astype(float)
    squares = np.square(rows - shift).sum(axis=0)
    found = route(rows.astype(np.float32), shift, "float32").gram.diagonal()
    np.testing.assert_allclose(found, squares, rtol=512 * 2.0**-24)


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("dtype", [bool, np.uint8, np.int64])
def test_small_whole_numbers_are_multiplied_exactly(route, dtype):
    values = np.random.default_rng(1).integers(0, 2 if dtype is bool else 256, (1301, 67))
    shifted = values - values[0]
    for rows in values.astype(dtype), values.astype(dtype, order="F"):
        result = route(rows, values[0].astype(float), "float64")
        assert np.array_equal(result.gram, shifted.T @ shifted)
        assert np.array_equal(result.sums, shifted.sum(axis=0))
        assert result.steps is None
        assert ("int16" in result.route) == (route is by_kernel and HAS_AVX2)


def test_a_large_whole_number_outside_the_sample_is_not_rounded():
    rows = np.random.default_rng(2).integers(-9, 9, (1301, 67))
    rows[1, 5] = -1_000_003
    assert np.array_equal(by_kernel(rows, np.zeros(67), "float64").gram, rows.T @ rows)


@pytest.mark.parametrize("route", ROUTES)
def test_float64_rows_are_shifted_before_they_are_narrowed(route):
    rows, shift = data(900, 140)
    result = route(rows + 1e9, shift + 1e9, "float32")
    assert result.unit_roundoff == 2.0**-24
    assert_right(result, rows + 1e9, shift + 1e9)


@pytest.mark.parametrize("route", [*ROUTES, cross_products])
@pytest.mark.parametrize(("dtype", "arithmetic"), [("f8", "float64"), ("f4", "int16")])
def test_weights(route, dtype, arithmetic):
    for shape in (40, 60), (2100, 130):
        rows, shift = data(*shape, dtype)
        weights = np.random.default_rng(3).exponential(size=2 * len(rows))[::2]
        weights[::7] = 0
        assert_right(route(rows, shift, arithmetic, weights), rows, shift, weights)


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize(
    ("dtype", "arithmetic"), [("f8", "float64"), ("f4", "float32"), ("f4", "int16")]
)
@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
def test_a_cell_that_is_not_finite_shows_in_its_own_column(route, dtype, arithmetic, bad):
    for row, column in (0, 0), (600, 64), (1030, 130):
        rows, shift = data(1031, 131, dtype)
        rows[row, column] = bad
        with np.errstate(all="ignore"):
            result = route(rows, shift, arithmetic)
        finite = np.isfinite(result.sums) & np.isfinite(result.gram.diagonal())
        assert np.flatnonzero(~finite).tolist() == [column]


@pytest.mark.parametrize("route", ROUTES)
def test_overflow_shows_on_the_diagonal(route):
    rows, shift = data(600, 131, "f4")
    rows[77, 3] = 1e30
    with np.errstate(all="ignore"):
        assert route(rows, shift, "float32").gram[3, 3] == np.inf


@pytest.mark.parametrize(("dtype", "arithmetic"), [("f8", "float64"), ("f4", "int16")])
def test_threads_that_share_one_triangle(monkeypatch, dtype, arithmetic):
    monkeypatch.setattr(compiled_gram, "_TRIANGLES_BYTES", 0)
    rows, shift = data(700, 211, dtype)
    assert_right(by_kernel(rows, shift, arithmetic), rows, shift)


def test_only_large_jobs_take_the_kernel_and_they_repeat_exactly():
    rows, shift = data(20_000, 60)
    first, second = (cross_products(rows, shift, "float64") for _ in range(2))
    assert first.route == "float64 kernel"
    assert np.array_equal(first.gram, second.gram)
    assert cross_products(rows[:2000], shift, "float64").route == "float64 BLAS"


def test_no_rows():
    result = cross_products(np.empty((0, 3)), np.zeros(3), "float64")
    assert np.array_equal(result.gram, np.zeros((3, 3)))


@pytest.mark.parametrize("route", ROUTES)
def test_rows_are_never_copied_whole(route):
    rows = np.broadcast_to(np.arange(100.0).astype(">f8"), (300_000, 100))
    route(rows[:10], np.zeros(100), "float64")
    tracemalloc.start()
    route(rows, np.zeros(100), "float64")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < rows.nbytes / 10


def hard_for_rounding(kind, rng):
    rows = rng.normal(size=(6000, 64))
    if kind == "outlying rows":
        rows[::701] *= 3000
    elif kind == "binary":
        rows = rng.random(rows.shape) < 0.3
    elif kind == "tiled":
        rows = np.tile(rows[:8], (750, 1))
    elif kind == "duplicated columns":
        rows = np.repeat(rows[:, :4], 16, axis=1)
    elif kind == "dominant factor":
        rows += 1000 * rng.normal(size=(6000, 1))
    elif kind == "graded columns":
        rows *= np.logspace(-20, 20, 64)
    return rows.astype(np.float32)


@needs_int16
@pytest.mark.parametrize(
    "kind",
    ["outlying rows", "binary", "tiled", "duplicated columns", "dominant factor", "graded columns"],
)
def test_int16_errors_keep_to_their_stated_deviation_and_bias(kind):
    rng = np.random.default_rng(4)
    rows = hard_for_rounding(kind, rng)
    shift = rows.mean(axis=0).astype(float)
    result = by_kernel(rows, shift, "int16")
    gram = (rows - shift).T @ (rows - shift)
    norms = np.sqrt(gram.diagonal())
    vectors = np.vstack([np.linalg.eigh(gram / np.outer(norms, norms))[1].T / norms, np.eye(64)])
    scatter = (((rows - shift) @ vectors.T) ** 2).sum(axis=0)
    errors = np.einsum("ij,jk,ik->i", vectors, result.gram - gram, vectors)
    deviation = np.sqrt(scatter * (vectors**2 @ result.steps**2))
    bias = 1.3e-7 * vectors**2 @ gram.diagonal()
    assert (abs(errors) <= 3.5 * deviation + bias).all()
    assert np.sqrt(np.mean((errors / (deviation + bias)) ** 2)) <= 1


@needs_int16
def test_int16_sums_do_not_overflow_at_their_limits():
    rows = np.ones((1024, 64), np.float32)
    rows[:, 1::4] = -1
    rows[1:, 2::4] = 0
    rows[2:, 3::4] = 0
    assert_right(by_kernel(rows, np.zeros(64), "int16"), rows, np.zeros(64))


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize(("dtype", "arithmetic"), [("f8", "float64"), ("f4", "int16")])
@pytest.mark.parametrize("weighted", [False, True])
def test_wide_data_turned_round_has_a_shift_for_each_row(route, dtype, arithmetic, weighted):
    rows, shift = data(131, 1500, dtype)
    weights = np.random.default_rng(0).random(1500) if weighted else None
    for turned in rows.T, rows.T.copy():
        result = route(turned, shift[:, None], arithmetic, weights)
        assert_right(result, turned, shift[:, None], weights)


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("dtype", ["f8", "f4", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8"])
@pytest.mark.parametrize("arithmetic", ["float64", "float32"])
def test_every_type_over_its_whole_range(route, dtype, arithmetic):
    info = np.iinfo("i2" if dtype[0] == "f" else dtype)
    rows = np.random.default_rng(6).integers(info.min, info.max, (203, 45), info.dtype)
    rows, shift = rows.astype(dtype), np.zeros(45)
    # The squares of 64-bit numbers would overflow float32.
    arithmetic = "float64" if info.bits == 64 else arithmetic
    for same in rows, np.asfortranarray(rows):
        assert_right(route(same, shift, arithmetic), rows, shift)

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from pictures import jpeg_bytes, levels, lit_stack, photograph, psnr, scene
from PIL import Image

import eckart
from eckart.applications.compression import codec as compression
from eckart.applications.compression import container as images_packed


def noise(shape, dtype=np.uint8, seed=0):
    return np.random.default_rng(seed).integers(0, np.iinfo(dtype).max + 1, shape, dtype)


def round_trip(images, *arguments, **options):
    before = images.copy()
    packed = eckart.compress(images, *arguments, **options)
    copies = eckart.decompress(packed)
    assert type(packed) is bytes
    assert (copies.shape, copies.dtype) == (images.shape, images.dtype)
    assert_array_equal(images, before)
    return psnr([images], [copies]), len(packed)


KINDS = {
    "stack": lit_stack(8),
    "one grey": photograph(61, 83),
    "stack of one": photograph()[None],
    "one colour": photograph(channels=3),
    "one channel": photograph(channels=1)[None],
    "alpha": np.array([photograph(33, 47, 4, seed=seed) for seed in range(3)]),
    "deep": np.array([photograph(dtype=np.uint16, seed=seed) for seed in range(3)]),
    "deep colour": photograph(40, 50, 3, np.uint16),
    "bands": photograph(20, 30, 31)[None],
    "noise": noise((4, 40, 40)),
    "deep noise": noise((2, 30, 30, 2), np.uint16),
    "black and white": (noise((2, 48, 48)) > 127).astype(np.uint8) * 255,
    "many small": noise((150, 6, 5)),
    "one row": noise((1, 3000)),
    "wider than any codec": np.tile(photograph(2, 700), 100),
    "strided": photograph(channels=3)[::-2, ::3],
}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("wanted", [30, None, 60])
def test_psnr_lands_just_above_the_request(kind, wanted):
    assert 0 <= round_trip(KINDS[kind], psnr=wanted)[0] - (wanted or 40) <= 1.5


@pytest.mark.parametrize(("kind", "wanted"), [("stack", 70), ("stack", 85), ("deep", 120)])
def test_requests_that_allow_only_a_few_wrong_pixels_land_too(kind, wanted):
    assert 0 <= round_trip(KINDS[kind], psnr=wanted)[0] - wanted <= 1.5


@pytest.mark.parametrize("seed", range(40))
def test_any_small_shape_keeps_the_promise(seed):
    random = np.random.default_rng(seed)
    images = noise(random.integers(1, [4, 20, 20, 5]), (np.uint8, np.uint16)[seed % 2], seed)
    wanted = random.uniform(20, 55)
    margin = round_trip(images, psnr=wanted)[0] - wanted
    assert 0 <= margin <= (1.5 if images.size > 30 else np.inf)


@pytest.mark.parametrize("kind", ["stack", "deep noise", "black and white", "alpha"])
@pytest.mark.parametrize("wanted", [200, np.inf])
def test_a_request_past_the_last_level_is_exact(kind, wanted):
    assert round_trip(KINDS[kind], psnr=wanted)[0] == np.inf


@pytest.mark.parametrize("shape", [(1, 1), (3, 1, 1), (5, 40, 50), (2, 33, 17, 3)])
@pytest.mark.parametrize("level", [0, 77, 255])
@pytest.mark.parametrize("k", [None, 1])
def test_flat_images_are_exact_and_tiny(shape, level, k):
    decibels, size = round_trip(np.full(shape, level, np.uint8), k)
    assert decibels == np.inf
    assert size < 250


def test_a_picture_that_its_mean_describes_costs_no_more_than_a_flat_one():
    faint = np.random.default_rng(0).integers(99, 102, (256, 256), np.uint8)
    decibels, size = round_trip(faint)
    assert decibels > 45
    assert size == round_trip(np.full_like(faint, 100))[1]


def test_regular_patterns_land_too():
    y, x = np.mgrid[:64, :64]
    for pattern in (4 * x, x // 16 * 60, (x // 8 + y // 8) % 2 * 255, 2 * x + y):
        assert 0 <= round_trip(pattern.astype(np.uint8))[0] - 40 <= 1.5


def test_a_pattern_whose_errors_move_together_keeps_the_floor():
    board = (np.indices((64, 64)).sum(axis=0) % 2 * 200).astype(np.uint8)
    assert all(round_trip(board, psnr=wanted)[0] >= wanted for wanted in (30, 40, 50))


def test_a_palette_picture_is_compressed_by_its_colours():
    image = Image.fromarray(photograph(channels=3)).quantize(16)
    copy = eckart.decompress(eckart.compress(image))
    assert psnr([np.asarray(image.convert("RGB"))], [copy]) >= 40


def correlated_stacks():
    random, size = np.random.default_rng(0), (128, 128)
    materials = np.array([scene(*size, seed) for seed in range(3)])
    spectra = np.exp(-((np.linspace(0, 2, 20)[:, None] - np.arange(3)) ** 2)) * 0.55
    yield lit_stack(20, *size)
    yield levels(np.tensordot(spectra, materials, 1) + random.normal(0, 1 / 255, (20, *size)))
    yield levels(scene(*size) + random.normal(0, 2 / 255, (20, *size)))


@pytest.mark.parametrize(
    "stack", list(correlated_stacks()), ids=["lighting", "bands", "fixed camera"]
)
def test_correlated_images_take_a_quarter_of_jpegs_bytes(stack):
    decibels, size = round_trip(stack, psnr=38)
    assert 38 <= decibels <= 39.5
    assert size <= jpeg_bytes(stack, 38) / 4


def test_unrelated_images_cost_no_more_together_than_apart():
    stack = np.array([photograph(seed=seed) for seed in range(6)])
    assert len(eckart.compress(stack)) < sum(len(eckart.compress(image)) for image in stack)


def best_psnr(rows, k):
    """Eckart and Young: the error of rank k is the sum of the other squared singular values."""
    singular = np.linalg.svd(rows - rows.mean(axis=0), compute_uv=False)
    return 10 * np.log10(255**2 * rows.size / np.sum(singular[k:] ** 2))


def test_k_counts_components_across_a_stack():
    stack = np.array([photograph(seed=seed) for seed in range(8)])
    results = [round_trip(stack, k) for k in (1, 3, 5, 100)]
    for k, (decibels, _) in zip((1, 3, 5), results, strict=False):
        assert decibels == pytest.approx(best_psnr(stack.reshape(8, -1), k), abs=0.35)
    assert results[-1][0] > 52
    assert [size for _, size in results] == sorted(size for _, size in results)


def test_k_counts_components_of_the_blocks_of_one_image():
    image = photograph(128, 128)
    blocks = image.reshape(16, 8, 16, 8).swapaxes(1, 2).reshape(-1, 64)
    for k in (2, 12):
        assert round_trip(image, k)[0] == pytest.approx(best_psnr(blocks, k), abs=0.4)
    assert round_trip(photograph(61, 83, 3), 0.99)[0] > 25


def test_a_list_of_mixed_images_comes_back_in_order():
    images = [photograph(), photograph(9, 7, 3), photograph(dtype=np.uint16), photograph(seed=1)]
    images.append(np.zeros((50, 50), np.uint8))
    copies = eckart.decompress(eckart.compress(images, psnr=35))
    assert [(c.shape, c.dtype) for c in copies] == [(i.shape, i.dtype) for i in images]
    assert 35 <= psnr(images, copies) <= 36.5


def test_large_stacks_are_coded_in_tiles(monkeypatch):
    monkeypatch.setattr(images_packed, "TILE_SAMPLES", 2**13)
    monkeypatch.setattr(compression, "KEPT_SAMPLES", 0)
    assert 40 <= round_trip(lit_stack(5, 70, 131))[0] <= 41.5


def test_the_same_images_give_the_same_bytes():
    assert eckart.compress(KINDS["stack"]) == eckart.compress(list(KINDS["stack"]))
    assert eckart.compress(KINDS["deep"]) == eckart.compress(KINDS["deep"].astype(">u2"))


@pytest.mark.parametrize(
    ("images", "options", "message"),
    [
        (np.zeros((2, 8, 8)), {}, "float64, whose peak is unknown"),
        (np.zeros((2, 8, 8), np.int16), {}, "uint8 or uint16"),
        (np.zeros(8, np.uint8), {}, r"shape \(8,\)"),
        (np.zeros((0, 8, 8), np.uint8), {}, "no images"),
        (np.zeros((2, 0, 8), np.uint8), {}, "not empty"),
        (np.zeros((1, 2, 2, 300), np.uint8), {}, "at most 256 channels"),
        (KINDS["stack"], {"k": 2, "psnr": 30}, "only one"),
        (KINDS["stack"], {"k": 0}, "cannot be 0"),
        (KINDS["stack"], {"psnr": -3}, "decibels"),
        (KINDS["stack"], {"psnr": np.nan}, "decibels"),
    ],
)
def test_bad_requests_are_refused(images, options, message):
    with pytest.raises(ValueError, match=message):
        eckart.compress(images, **options)


def test_decompress_takes_bytes():
    with pytest.raises(ValueError, match="read_bytes"):
        eckart.decompress("stack.eck")


@pytest.mark.parametrize("bits", [10, 12, 16])
def test_the_default_quality_follows_the_bits_in_use(bits):
    images = np.random.default_rng(0).integers(0, 2**bits, (2, 32, 32), np.uint16)
    errors = eckart.decompress(eckart.compress(images)) - images.astype(float)
    assert 40 <= 10 * np.log10(4**bits / np.mean(errors**2)) <= 41.5

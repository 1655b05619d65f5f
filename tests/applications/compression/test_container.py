import tracemalloc
import zlib
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from pictures import lit_stack, photograph

import eckart
from eckart.applications.compression import container as images_packed
from eckart.applications.compression.codec import pack, unpack
from eckart.applications.compression.container import ImageStack, Index, file_bytes, parse_file
from eckart.applications.compression.contexts import put_in_place, sorted_by_context
from eckart.applications.compression.integers import decode_sequences, encode_sequences

FIXTURES = Path(__file__).parents[2] / "fixtures"
PACKED = pack([*lit_stack(3, 20, 24), photograph(9, 11, 3, np.uint16)], None, 35, list("abcd"))


def repaired(packed):
    return bytes(packed[:-4]) + zlib.crc32(packed[:-4]).to_bytes(4, "little")


@pytest.mark.parametrize("seed", range(10))
def test_integers_come_back(seed):
    random = np.random.default_rng(seed)
    sequences = [np.array([], np.int32), np.array([2**31 - 1, 0, 1 - 2**31, *[1] * 50], np.int32)]
    for scale in 10.0 ** random.uniform(-4, 8, 6):
        values = scale * random.standard_cauchy(random.integers(1, 40_000))
        sequences.append(values.clip(-2e9, 2e9).astype(np.int32))
    data = encode_sequences(sequences)
    copies, lengths = decode_sequences(data, len(sequences), sum(map(len, sequences)))
    assert_array_equal(copies, np.concatenate(sequences))
    assert lengths.tolist() == list(map(len, sequences))


def test_integers_that_leave_their_sequence_or_their_bits_are_refused():
    values = np.arange(1000, dtype=np.int32) * np.tile(np.int32([0, 0, 0, 1000]), 250)
    data = encode_sequences([values])
    with pytest.raises(ValueError, match="bits end too early"):
        decode_sequences(data[:-100], 1, 1000)
    inflater = zlib.decompressobj(-15)
    shortened = (500).to_bytes(4, "little") + inflater.decompress(data)[4:]
    with pytest.raises(ValueError, match="outside its sequence"):
        decode_sequences(zlib.compress(shortened, wbits=-15) + inflater.unused_data, 1, 500)


@pytest.mark.parametrize("scale", [0.15, 0.5, 3, 500])
def test_integers_cost_little_more_than_their_entropy(scale):
    values = np.rint(np.random.default_rng(0).laplace(0, scale, 200_000)).astype(np.int32)
    shares = np.unique(values, return_counts=True)[1] / len(values)
    assert 8 * len(encode_sequences([values])) < 1.03 * len(values) * -(shares @ np.log2(shares))


def contexts_of_format_1(values):
    """The sequences of all but the blocks' first coefficients, which must be zero."""
    planes, height, width = values.shape[:3]
    sizes = np.pad(np.minimum(abs(values), 1023), [(0, 0)] * 3 + [(1, 1)] * 2)
    local = 4 * sizes + sum(np.roll(sizes, step, axis) for step in (1, -1) for axis in (3, 4))
    learnt, sequences = np.zeros(values.shape, int), [[] for _ in range(17)]
    cells = sorted(np.ndindex(planes, height, width), key=lambda cell: cell[1] + cell[2])
    for plane, i, j in cells[planes:]:
        before = [learnt[plane, a, b] for a, b in ((i - 1, j), (i, j - 1)) if min(a, b) >= 0]
        expected = sum(before) // len(before)
        learnt[plane, i, j] = 5 * expected // 8 + 3 * local[plane, i, j, 1:-1, 1:-1]
        for size, value in zip(expected.flat, values[plane, i, j].flat, strict=True):
            sequences[int(size).bit_length()].append(value)
    return sequences


@pytest.mark.parametrize("scale", [0.3, 300])
@pytest.mark.parametrize(
    "shape", [(2, 8, 8, 3, 14), (1, 1, 5, 1, 7), (3, 4, 1, 2, 1), (2, 3, 5, 4, 1), (0, 2, 2, 1, 1)]
)
def test_contexts_follow_the_format_and_put_every_coefficient_back(shape, scale):
    values = (np.random.default_rng(0).standard_cauchy(shape) * scale).astype(np.int32)
    sequences = sorted_by_context(values)
    lengths = np.array(list(map(len, sequences)))
    assert_array_equal(put_in_place(np.concatenate(sequences), lengths, shape), values)
    values[:, 0, 0] = 0
    assert [each.tolist() for each in sorted_by_context(values)[:-1]] == contexts_of_format_1(
        values
    )


def test_contexts_of_the_wrong_lengths_are_refused():
    lengths = np.array([0] * 16 + [63 * 4, 4])
    with pytest.raises(ValueError, match="wrong count"):
        put_in_place(np.zeros(256, np.int32), lengths, (1, 8, 8, 2, 2))


@pytest.mark.parametrize(
    "shape", [(1, 9, 9, 1), (70, 3000, 4001, 3), (1, 1, 10**8, 1), (3, 10**7, 2, 256)]
)
def test_tiles_are_bounded_and_cover_the_stack(shape):
    stack = ImageStack(range(shape[0]), shape[1:], 8)
    sizes = [
        shape[3] * np.prod([part.stop - part.start for part in tile]) for tile in stack.tiles()
    ]
    assert max(sizes) <= images_packed.TILE_SAMPLES
    assert sum(sizes) == np.prod(shape)


def test_format_1_stays_readable():
    with np.load(FIXTURES / "images.format1.npz") as expected:
        images, names = unpack((FIXTURES / "images.format1.eck").read_bytes())
        assert names == expected.files
        for image, name in zip(images, names, strict=True):
            assert_array_equal(image, expected[name], strict=True)


def test_format_1_keeps_its_tiles():
    tiles = list(ImageStack(range(70), (3000, 4001, 3), 8).tiles())
    assert (len(tiles), tiles[1]) == (336, (slice(0, 35), slice(0, 256), slice(288, 576)))


def test_any_changed_byte_and_any_cut_is_detected():
    for place in range(len(PACKED)):
        changed = bytearray(PACKED)
        changed[place] ^= 1 << place % 8
        for damaged in (changed, PACKED[:place], PACKED + bytes(place + 1)):
            with pytest.raises(ValueError, match="damaged"):
                eckart.decompress(damaged)


def test_a_newer_format_is_named():
    with pytest.raises(ValueError, match=r"format 2.*upgrade eckart"):
        eckart.decompress(repaired(PACKED[:8] + b"\2\0" + PACKED[10:]))


@pytest.fixture
def peak_memory():
    tracemalloc.start()
    yield lambda: tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()


def test_damage_under_a_good_checksum_gives_images_or_a_value_error(peak_memory):
    random, refusals = np.random.default_rng(0), []
    for _ in range(200):
        changed = np.frombuffer(PACKED, np.uint8).copy()
        changed[random.integers(10, len(changed), random.integers(1, 4))] = random.integers(256)
        try:
            eckart.decompress(repaired(changed.tobytes()))
        except ValueError as error:
            refusals.append(str(error))
    assert len(refusals) > 100
    assert all("damaged" in refusal for refusal in refusals)
    assert peak_memory() < 2**24


@pytest.mark.parametrize(
    "change",
    [
        {"stacks": [ImageStack([0], (10**6, 10**6), 8)]},
        {"stacks": [ImageStack([0], (30_000, 30_000), 8)]},
        {"stacks": [ImageStack([0], (10**400, 1), 8)]},
        {"stacks": [ImageStack([0], (2000, 2000), 8)]},
        {"stacks": [ImageStack([0], (8, -8), 8)]},
        {"stacks": [ImageStack([0], (8, 8.0), 8)]},
        {"stacks": [ImageStack([0], (8, 8), 64)]},
        {"stacks": [ImageStack([0, 0], (8, 8), 8)]},
        {"stacks": []},
        {"stacks": 7},
        {"step": float("nan")},
        {"names": [3]},
    ],
    ids=lambda change: str(change)[:50],
)
def test_an_absurd_index_is_refused_in_little_memory(change, monkeypatch, peak_memory):
    index, (tiles,) = parse_file(eckart.compress(photograph(8, 8)))
    with monkeypatch.context() as patch:
        patch.setattr(images_packed, "_least_bytes", lambda index: 0)
        packed = file_bytes(index._replace(**change), tiles)
    tracemalloc.reset_peak()
    with pytest.raises(ValueError, match="damaged"):
        eckart.decompress(packed)
    assert peak_memory() < 2**26


def test_a_tile_cannot_inflate_past_its_size(peak_memory):
    bomb = zlib.compress(bytes(2**25), wbits=-15)
    tracemalloc.reset_peak()
    packed = file_bytes(Index([ImageStack([0], (8, 8), 8)], 0.1), [b"\1\0\1\0\x08\x08" + bomb])
    with pytest.raises(ValueError, match="damaged"):
        eckart.decompress(packed)
    assert peak_memory() < 2**21


def test_a_file_is_padded_rather_than_look_like_a_bomb(monkeypatch):
    monkeypatch.setattr(images_packed, "FREE_SAMPLES", 0)
    monkeypatch.setattr(images_packed, "SAMPLES_PER_BYTE", 10)
    flat = np.full((100, 100), 9, np.uint8)
    packed = eckart.compress(flat)
    assert len(packed) == 1004
    assert_array_equal(eckart.decompress(packed), flat)

"""Files of embeddings whose numbers lie in rows: safetensors, and .fvecs with its relatives."""

import json
import math
from typing import Any

import numpy as np

from eckart.arrays import Array
from eckart.files.options import ReadOptions
from eckart.files.readers.arrays import MatrixFile, check_matrix, chosen_array
from eckart.files.stored import Stored, damage_in
from eckart.files.table import native
from eckart.messages import quoted
from eckart.system.memory import require_memory

# The format's own limit, and the memory that a byte of JSON can take once it is parsed.
LONGEST_HEADER, PARSED_BYTES = 100_000_000, 30
TENSOR_TYPES = {
    "BOOL": "u1",
    "BF16": "<u2",
    **{f"F{8 * size}": f"<f{size}" for size in (2, 4, 8)},
    **{f"{kind.upper()}{8 * size}": f"<{kind}{size}" for kind in "iu" for size in (1, 2, 4, 8)},
}
VECTOR_TYPES = {"fvecs": "<f4", "ivecs": "<i4", "bvecs": "u1"}


def safetensors_file(stored: Stored, options: ReadOptions) -> MatrixFile:
    """The file is 8 bytes that give a header's length, that header in JSON, and the numbers."""
    length = int.from_bytes(stored.signature[:8], "little")
    room = stored.size - 8 - length
    with damage_in(stored, "a safetensors file"):
        if room < 0 or length > LONGEST_HEADER:
            raise ValueError("its header is too long")
    require_memory(PARSED_BYTES * length, f"the header of {stored}", "save the one tensor alone")
    with damage_in(stored, "a safetensors file"), stored.path.open("rb") as file:
        file.seek(8)
        tensors = json.loads(file.read(length))
        tensors.pop("__metadata__", None)
        # Whatever its type, a tensor of two dimensions is a candidate.
        shapes = {name: (_counts(one["shape"]), np.dtype(float)) for name, one in tensors.items()}
        places = {name: _counts(one["data_offsets"]) for name, one in tensors.items()}
        if max(stop for _, stop in places.values()) != room:
            raise ValueError("its length is not as its header says")
        kinds = {name: str(one["dtype"]) for name, one in tensors.items()}
    name = chosen_array(stored, shapes, options.sheet)
    shape, (start, stop), kind = shapes[name][0], places[name], kinds[name]
    if kind not in TENSOR_TYPES:
        raise ValueError(
            f"{stored} holds {quoted(kind)} values, which are not read here: "
            "save them as float32, float16 or bfloat16"
        )
    check_matrix(stored, shape, dtype := np.dtype(TENSOR_TYPES[kind]))
    with damage_in(stored, "a safetensors file"):
        if stop - start != math.prod(shape) * dtype.itemsize:
            raise ValueError("a tensor's shape does not match its bytes")
    decode = _from_bfloat16 if kind == "BF16" else native
    return MatrixFile(stored, shape, dtype, 8 + length + start, decode=decode)


def _counts(items: Any) -> tuple[int, ...]:
    if not all(type(item) is int and item >= 0 for item in items):
        raise ValueError("a shape or an offset is not a count")
    return tuple(items)


def _from_bfloat16(bits: Array) -> Array:
    """A bfloat16 is the upper half of a float32."""
    return np.left_shift(bits, 16, dtype=np.uint32).view(np.float32)


def vectors_file(stored: Stored, options: ReadOptions) -> MatrixFile:
    """Each vector is its length in 4 bytes, then its numbers. Only the name tells their type."""
    extension = stored.name.rpartition(".")[2].lower()
    if extension not in VECTOR_TYPES:
        raise ValueError(f"{stored} is not a file of vectors: name only the shards of one matrix")
    expected, dtype = f"a file of .{extension} vectors", np.dtype(VECTOR_TYPES[extension])
    width = int.from_bytes(stored.signature[:4], "little", signed=True)
    row_bytes = 4 + width * dtype.itemsize
    with damage_in(stored, expected):
        if width < 1 or stored.size % row_bytes:
            raise ValueError(f"it holds no whole number of vectors of {width}")

    def decode(rows: Array) -> Array:
        with damage_in(stored, expected):
            if (rows[:, :4].view("<i4") != width).any():
                raise ValueError("its vectors differ in length")
        return native(np.ascontiguousarray(rows[:, 4:]).view(dtype))

    shape = stored.size // row_bytes, row_bytes
    return MatrixFile(stored, shape, np.dtype("u1"), 0, decode=decode, decoded_columns=width)

"""A program as an ONNX file."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from eckart import __version__
from eckart.arrays import FLOAT32, FLOAT64, Array
from eckart.files.atomic import PathLike, replacing
from eckart.messages import argument
from eckart.serving.program import INPUT, OUTPUT, Program
from eckart.system.extras import require

# Old versions, so that old runtimes read the file too.
OPSET, IR_VERSION = 13, 7
ATTRIBUTES = {"Gather": {"axis": 1}}
# Protocol buffers hold under 2 GiB, of which some is left for the graph and the names.
MOST_BYTES = 2_000_000_000


def write_onnx(program: Program, path: PathLike, dtype: Any) -> None:
    if dtype is None or dtype not in (FLOAT32, FLOAT64):
        raise ValueError(f'{argument("dtype")} cannot be {dtype!r}: give "float32" or "float64"')
    if Path(path).suffix.lower() != ".onnx" and Path(path).is_file():
        raise FileExistsError(f"{path} exists, and would be lost: give a name that ends in .onnx")
    constants = {name: _in_precision(value, dtype) for name, value in program.constants.items()}
    if (size := sum(value.nbytes for value in constants.values())) > MOST_BYTES:
        raise ValueError(
            f"the model takes {size / 1e9:.1f} GB, and an ONNX file holds 2: keep fewer components"
        )
    onnx = require("onnx", "onnx")
    helper = onnx.helper
    kind = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    graph = helper.make_graph(
        nodes=[
            helper.make_node(operator, operands, [output], **ATTRIBUTES.get(operator, {}))
            for output, operator, operands in program.instructions
        ],
        name="eckart",
        inputs=[helper.make_tensor_value_info(INPUT, kind, ["n", program.width])],
        outputs=[helper.make_tensor_value_info(OUTPUT, kind, ["n", len(program.names)])],
        initializer=[
            onnx.numpy_helper.from_array(value, name) for name, value in constants.items()
        ],
    )
    model = helper.make_model(
        graph,
        opset_imports=[helper.make_opsetid("", OPSET)],
        ir_version=IR_VERSION,
        producer_name="eckart",
        producer_version=__version__,
    )
    columns = program.columns and list(map(str, program.columns))
    helper.set_model_props(
        model, {"columns": json.dumps(columns), "names": json.dumps(program.names)}
    )
    with replacing(path) as temporary:
        temporary.write_bytes(model.SerializeToString())


def _in_precision(constant: Array, dtype: Any) -> Array:
    if constant.dtype.kind != "f":
        return constant
    with np.errstate(over="ignore"):
        rounded = constant.astype(dtype)
    if (np.isinf(rounded) & np.isfinite(constant)).any():
        raise ValueError(
            f"the model has numbers too large for float32: use {argument('dtype', 'float64')}"
        )
    return rounded

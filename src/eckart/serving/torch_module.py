"""A program as a PyTorch module."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from eckart.serving.program import INPUT, OUTPUT, Program
from eckart.sources.errors import wrong_width

OPERATORS: dict[str, Callable[..., Any]] = {
    "Add": torch.add,
    "Sub": torch.sub,
    "Mul": torch.mul,
    "Div": torch.div,
    "MatMul": torch.matmul,
    "Max": torch.maximum,
    "Min": torch.minimum,
    "Log": torch.log,
    "Sqrt": torch.sqrt,
    "ReduceSum": lambda rows, axes: rows.sum(-1, keepdim=True),
    "Gather": lambda rows, positions: rows.index_select(-1, positions),
}


class Scores(torch.nn.Module):
    """Rows (..., p) to scores (..., k), in the rows' precision but at least in float32.

    The model's numbers are buffers: they move with `to`, and an optimiser leaves them alone.
    """

    def __init__(self, program: Program) -> None:
        super().__init__()
        self.instructions = program.instructions
        self.in_features, self.out_features = program.width, len(program.names)
        for name, value in program.constants.items():
            self.register_buffer(name, torch.from_numpy(np.array(value, order="C")))

    def forward(self, rows: Any) -> Any:
        # One column would be broadcast to all, without an error.
        if not torch.jit.is_tracing() and rows.shape[-1] != self.in_features:
            raise wrong_width(rows.shape[-1], self.in_features)
        dtype = torch.promote_types(rows.dtype, torch.float32)
        values = {INPUT: rows.to(dtype)}
        for name, constant in self.named_buffers():
            values[name] = constant.to(dtype) if constant.is_floating_point() else constant
        for output, operator, operands in self.instructions:
            values[output] = OPERATORS[operator](*(values[name] for name in operands))
        return values[OUTPUT]

    def extra_repr(self) -> str:
        return f"in_features={self.in_features}, out_features={self.out_features}"

"""Arithmetic on rows that is written down and not done, so that another runtime can do it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from eckart.arrays import FLOAT64, Array


def _binary(operator: str, reflected: bool = False) -> Callable[["Expression", Any], "Expression"]:
    def method(own: "Expression", other: Any) -> "Expression":
        other = other if isinstance(other, Expression) else np.asarray(other, FLOAT64)
        return Expression(operator, (other, own) if reflected else (own, other))

    return method


@dataclass(frozen=True, eq=False)
class Expression:
    """A 2-D array with a row for each input row. `Expression()` is the input itself.

    `+ - * / @` combine it with another, with a number or with a NumPy array, and broadcast as
    NumPy does.

    Attributes:
        operator: the name of an ONNX operator.
        operands: expressions, and constants: float64 numbers or int64 positions.
    """

    operator: str = ""
    operands: tuple["Expression | Array", ...] = ()

    # This makes `array - expression` come here, where NumPy would loop over the array.
    __array_ufunc__ = None

    __add__ = __radd__ = _binary("Add")
    __mul__ = __rmul__ = _binary("Mul")
    __sub__, __rsub__ = _binary("Sub"), _binary("Sub", reflected=True)
    __truediv__, __rtruediv__ = _binary("Div"), _binary("Div", reflected=True)
    __matmul__ = _binary("MatMul")
    maximum, minimum = _binary("Max"), _binary("Min")

    def log(self) -> "Expression":
        return Expression("Log", (self,))

    def sqrt(self) -> "Expression":
        return Expression("Sqrt", (self,))

    def row_sums(self) -> "Expression":
        """(n, 1)."""
        return Expression("ReduceSum", (self, np.array([-1], np.int64)))

    def select(self, positions: Any) -> "Expression":
        """The columns at these positions."""
        return Expression("Gather", (self, np.asarray(positions, np.int64)))

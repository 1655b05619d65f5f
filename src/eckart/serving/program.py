"""From steps and an affine map to a list of instructions."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from eckart.arrays import FLOAT32, FLOAT64, Array
from eckart.names import Names
from eckart.sources.block import Block
from eckart.sources.dense import Dense
from eckart.steps.expression import Expression
from eckart.steps.step import Step

INPUT, OUTPUT = "rows", "scores"


class Instruction(NamedTuple):
    output: str
    operator: str
    operands: tuple[str, ...]


class Program(NamedTuple):
    """Instructions that lead from `INPUT` to `OUTPUT`, by way of named values.

    Attributes:
        columns, width: the names of the input's columns, if they had any, and their number.
        names: the headings of the scores.
    """

    constants: dict[str, Array]
    instructions: list[Instruction]
    columns: Names | None
    width: int
    names: tuple[str, ...]


def scores_expression(
    steps: Sequence[Step], mean: Array, matrix: Array, columns: Names | None, width: int
) -> Expression:
    """(steps(rows) - mean) @ matrix, for rows that have these columns."""
    rows = Expression()
    # A block without rows shows how many columns each step leaves.
    empty: Block = Dense(np.empty((0, width)), None, columns)
    linear: list[Step] = []
    for step in steps:
        if type(step).served is Step.served:
            linear.append(step)
        else:
            if linear:
                operator, bias = _folded(linear, np.eye(empty.n_columns), np.zeros(empty.n_columns))
                rows, linear = rows @ operator + bias, []
            rows = step.served(rows)
        empty = step.apply(empty)
    return _centred_product(rows, linear, mean.astype(FLOAT64), matrix.astype(FLOAT64))


def flattened(scores: Expression) -> tuple[dict[str, Array], list[Instruction]]:
    """The constants and the instructions of an expression. A shared part is computed once."""
    constants: dict[str, Array] = {}
    instructions: list[Instruction] = []
    names: dict[int, str] = {}

    def name_of(value: Expression | Array) -> str:
        if id(value) in names:
            return names[id(value)]
        if not isinstance(value, Expression):
            name = f"constant_{len(constants)}"
            constants[name] = value
        elif value.operands:
            operands = tuple(map(name_of, value.operands))
            name = OUTPUT if value is scores else f"value_{len(instructions)}"
            instructions.append(Instruction(name, value.operator, operands))
        else:
            name = INPUT
        names[id(value)] = name
        return name

    name_of(scores)
    return constants, instructions


def _centred_product(
    rows: Expression, linear: list[Step], mean: Array, matrix: Array
) -> Expression:
    """(linear(rows) - mean) @ matrix, as (rows - centre) @ matrix + a small bias.

    A plain `rows @ matrix + bias` would cancel most of float32's digits where means are large.
    """
    centre, bias = mean, np.zeros(matrix.shape[1])
    if linear:
        matrix, bias = _folded(linear, matrix, -mean @ matrix)
        for step in reversed(linear):
            centre = _preimage(step, centre)
        bias = bias + centre @ matrix
    # The centre becomes one that float32 holds exactly, and the bias makes up the difference.
    with np.errstate(over="ignore"):
        rounded = centre.astype(FLOAT32).astype(FLOAT64)
    rounded = np.where(np.isfinite(rounded), rounded, centre)
    return (rows - rounded) @ matrix + (bias + (rounded - centre) @ matrix)


def _folded(steps: list[Step], matrix: Array, bias: Array) -> tuple[Array, Array]:
    for step in reversed(steps):
        try:
            matrix, bias = step.folded(matrix, bias)
        except ValueError:
            raise ValueError(
                f"the step {step.name} cannot be exported: apply it to the rows yourself, "
                "and fit a model without it"
            ) from None
    return matrix, bias


def _preimage(step: Step, row: Array) -> Array:
    """A row that a linear step takes to this one, or as near to it as it can."""
    with suppress(ValueError):
        return step.undo(row[None])[0].astype(FLOAT64)
    operator, bias = step.folded(np.eye(len(row)), np.zeros(len(row)))
    # Directions that the step nearly removes would give a centre far from any row.
    return np.linalg.lstsq(operator.T, row - bias, rcond=1e-4)[0]

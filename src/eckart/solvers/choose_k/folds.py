"""The sample that is cross-validated where there are steps, which each fold learns anew."""

import zlib
from functools import partial
from typing import Any

import numpy as np

from eckart.arrays import FLOAT64, Array
from eckart.solvers.choose_k.resampling import SAMPLE_ROWS, SAMPLE_VALUES, Relearnt
from eckart.sources.block import Block
from eckart.sources.dense import Dense
from eckart.sources.errors import BadCellError
from eckart.sources.source import Source
from eckart.steps.applying import Chain, stacked_values
from eckart.steps.columns import ColumnSpread
from eckart.steps.divisors import divisors_by
from eckart.steps.learning import learn


def stepped_sample(model: Any, data: Source) -> tuple[Array, Relearnt]:
    """The arguments of `predictive_rank`, for a `Model` with steps and the data before them."""
    # Steps that choose a few of many columns need enough rows to choose from.
    width = max(len(model.mean), data.n_columns // 8)
    share = min(max(SAMPLE_VALUES // width, 200), SAMPLE_ROWS) / model.n_rows
    parts = data.reduce(partial(_thinned, share))
    sample = Block.joined(parts, stacked_values(parts))
    if model.missing == "drop":
        sample = sample.take(np.flatnonzero(~Chain.incomplete(sample)))
    everywhere = _standardised(model, Chain(model.steps, "fit").applied(sample), slice(None))

    def relearnt(test: Array) -> Array:
        training = np.delete(np.arange(sample.n_rows), test)
        steps = learn(model.steps, sample.take(training))[0]
        try:
            return _standardised(model, Chain(steps, "fit").applied(sample), training)
        except BadCellError:
            # The fold holds all the rows of some category, so the others cannot speak for them.
            return everywhere

    return everywhere, relearnt


def _thinned(share: float, block: Block) -> list[Block]:
    seed = zlib.crc32(block.take(slice(1)).to_numpy().astype(FLOAT64).tobytes())
    return [block.take(np.flatnonzero(np.random.default_rng(seed).random(block.n_rows) < share))]


def _standardised(model: Any, block: Block, training: Array | slice) -> Array:
    """The rows, centred and scaled by the model's rule as the `training` rows tell."""
    rows = np.asarray(block.to_numpy(), FLOAT64)
    spread = ColumnSpread.of(Dense(rows[training]))
    # Given divisors say nothing of columns that only this fold has chosen.
    rule = model.scaling if model.scaled_by != "given" or block.columns == model.columns else True
    divisors = divisors_by(rule, np.where(spread.variance > 0, spread.variance**0.5, 1.0))
    return (rows - spread.mean if model.centred else rows) / divisors

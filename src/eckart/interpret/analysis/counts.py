"""Every rule for the number of components, side by side."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from eckart.arrays import Array
from eckart.checks import RULES
from eckart.interpret.analysis.contributions import frozen
from eckart.remarks import remark
from eckart.results.model import Model
from eckart.scatter import Moments
from eckart.solvers.choose_k import rules
from eckart.sources.dense import Dense

SHARE_RULE = "85%"
RESAMPLING_RULES = ("parallel", "cv")
# Q² is given to a little past the best number of components, within these bounds.
FEWEST_VALIDATED, MOST_VALIDATED = 20, 60


class CrossValidation(NamedTuple):
    """How well components predict cells that were left out, from the rest of their rows.

    Attributes:
        q2: for 1, 2, ... components, the share of the variance that is predicted.
    """

    q2: Array


class SuggestedCounts(Mapping[str, int]):
    """Each rule's answer by the rule's name, computed when it is first read.

    A rule can answer 0: no component stands out. One that cannot be applied is not a key.

    Attributes:
        undefined: the reason for each such rule, by its name.
    """

    def __init__(
        self, spectrum: Model, data: Dense | Moments, dimensions: int | None = None
    ) -> None:
        """`dimensions` is given for mixed data, where it takes the place of the columns' count."""
        self._spectrum, self._data, self._dimensions = spectrum, data, dimensions
        self._answers: dict[str, int] = {}
        self.undefined = {
            rule: remark(code, part=rule) for rule in RULES if (code := self._obstacle(rule))
        }
        self._rules = [rule for rule in (SHARE_RULE, *RULES) if rule not in self.undefined]

    def __getitem__(self, rule: str) -> int:
        if rule not in self._rules:
            raise KeyError(str(self.undefined.get(rule, rule)))
        if rule not in self._answers:
            self._answers[rule] = self._apply(rule)
        return self._answers[rule]

    def __contains__(self, rule: object) -> bool:
        return rule in self._rules

    def __iter__(self) -> Iterator[str]:
        return iter(self._rules)

    def __len__(self) -> int:
        return len(self._rules)

    def __repr__(self) -> str:
        return repr(dict(self))

    @cached_property
    def cross_validation(self) -> CrossValidation | None:
        if "cv" in self.undefined or isinstance(self._data, Moments):
            return None
        from eckart.solvers.choose_k import folds, resampling

        if self._spectrum.steps:
            rows, relearnt = folds.stepped_sample(self._sampled, self._data)
        else:
            rows, relearnt = rules.validation_rows(self._spectrum, self._data), None
        most = min(max(FEWEST_VALIDATED, self["cv"] + 3), MOST_VALIDATED)
        return CrossValidation(frozen(resampling.predicted_shares(rows, most, relearnt)))

    @cached_property
    def chance_shares(self) -> Array | None:
        """The share of the variance that each component must pass in parallel analysis."""
        from eckart.solvers.choose_k import resampling

        if "parallel" in self.undefined:
            return None
        return resampling.chance_shares(*rules.simulated_table(self._spectrum))

    def without_resampling(self) -> dict[str, int]:
        """The answers that cost nothing."""
        return {rule: self[rule] for rule in self if rule not in RESAMPLING_RULES}

    @property
    def _sampled(self) -> Model:
        """The model, with the number of rows that are at hand to be cross-validated."""
        return replace(self._spectrum, n_rows=self._data.n_rows)

    def _apply(self, rule: str) -> int:
        if rule == SHARE_RULE:
            return len(self._spectrum.truncate(0.85).components)
        if rule == "parallel" and (limits := self.chance_shares) is not None:
            shares = self._spectrum.explained[: len(limits)]
            return int(np.logical_and.accumulate(shares > limits[: len(shares)]).sum())
        if self._dimensions is None:
            model = self._sampled if rule == "cv" else self._spectrum
            return rules.count_by_rule(rule, model, self._data)
        count = rules.kaiser if rule == "kaiser" else rules.broken_stick
        return count(self._spectrum.explained, self._dimensions)

    def _obstacle(self, rule: str) -> str:
        spectrum = self._spectrum
        if rule in ("kaiser", "broken-stick"):
            return ""
        if self._dimensions is not None:
            return "mixed"
        if rule == "cv" and isinstance(self._data, Moments):
            return "no-rows"
        if spectrum.n_rows is None:
            return "no-row-count"
        if rule == "mle" and spectrum.weight < (varied := np.count_nonzero(spectrum.std)):
            return "few-rows" if spectrum.n_rows < varied else "light-weights"
        return ""

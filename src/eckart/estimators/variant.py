"""What the estimators of the variants share."""

from typing import Any

from eckart.estimators.base import Transformer
from eckart.results.projection import open_matching
from eckart.sources.source import Source


class Variant(Transformer):
    """The transformer of a variant of PCA. Its `missing`, if it has one, says what NaN does."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.allow_nan = getattr(self, "missing", "refuse") != "refuse"
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _open_scores(self, scores: Any) -> Source:
        self._check_fitted()
        return open_matching(scores, None, self.n_components_, "inverse_transform")

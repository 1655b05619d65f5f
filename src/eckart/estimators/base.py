"""What the estimators share: scikit-learn's conventions for columns and outputs."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.exceptions import NotFittedError

from eckart.decompose import open_for_steps, parse_steps
from eckart.estimators.inputs import matches_by_label, read
from eckart.results.projection import Inputs, open_matching
from eckart.sources.block import Block
from eckart.sources.dense import Dense
from eckart.sources.source import RowMap, Source


class Transformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """A transformer with `n_components_` outputs, whose input is read by eckart itself.

    Its two maps are those of the result in `model_`, unless a subclass gives its own. One that maps
    by `components_` and `mean_` works from those alone, since programs store and set them.
    """

    model_: Any
    n_components_: int
    steps: Any = ()
    _covariates: tuple[str, ...] = ()

    def transform(self, X: Any) -> Any:
        """The scores of the rows."""
        return plain_rows(self._open(X), self._scores_of)

    def inverse_transform(self, X: Any) -> Any:
        """The rows that these scores stand for."""
        return plain_rows(self._open_scores(X), self._rows_of)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.allow_nan = getattr(self, "missing", "refuse") != "refuse"
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    @property
    def _n_features_out(self) -> int:
        components = getattr(self, "components_", None)
        return self.n_components_ if components is None else components.shape[0]

    def _scores_of(self, block: Block) -> Any:
        return self.model_.scores_of(block)

    def _rows_of(self, scores: Block) -> Any:
        return self.model_.rows_of(scores)

    def _remember(self, inputs: Inputs) -> None:
        columns, self.n_features_in_, self._layer, self._covariates = inputs
        self._columns = columns
        if columns is not None and all(isinstance(name, str) for name in columns):
            self.feature_names_in_ = np.array(columns, object)
        else:
            self.__dict__.pop("feature_names_in_", None)

    def _check_fitted(self) -> None:
        if "n_features_in_" not in self.__dict__ and "components_" not in self.__dict__:
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet: call fit first")

    def _with_covariates(self, data: Any) -> Any:
        """Data to be fitted, which has been opened if the steps need covariates from it."""
        return open_for_steps(data, parse_steps(self.steps))

    def _open(self, data: Any) -> Source:
        """New data, matched to the fitted columns."""
        width = self.__dict__.get("n_features_in_")
        if type(data) is np.ndarray and width and not self._covariates:
            # A call for one row takes microseconds, so arrays skip what frames need.
            return open_matching(data, None, width, type(self).__name__)
        self._check_fitted()
        return self._matching(data, self._inputs, type(self).__name__)

    @property
    def _inputs(self) -> Inputs:
        known = self.__dict__
        names = known.get("feature_names_in_")
        columns = known.get("_columns") or (None if names is None else tuple(names))
        width = known.get("n_features_in_") or known["components_"].shape[1]
        return Inputs(columns, width, known.get("_layer"), self._covariates)

    @staticmethod
    def _matching(data: Any, inputs: Inputs, expecter: str) -> Source:
        columns, width, layer, covariates = inputs
        if covariates:
            return inputs.open(data)
        if columns and not matches_by_label(columns, data):
            columns = None
        return read(lambda given: open_matching(given, columns, width, expecter, layer), data)

    def _open_scores(self, scores: Any) -> Source:
        self._check_fitted()
        return self._matching(scores, Inputs(None, self._n_features_out), "inverse_transform")


def plain_rows(source: Source, work: RowMap) -> Any:
    """`work` on the rows, as an array: frames are for `set_output` to make."""
    if isinstance(source, Dense) and source.columns is not None:
        return work(source)
    rows = source.map_rows(work, None)
    if hasattr(rows, "dask"):
        return rows.to_dask_array() if hasattr(rows, "to_dask_array") else rows
    return np.asarray(rows) if hasattr(rows, "columns") else rows

"""What the estimators share: scikit-learn's conventions for columns and outputs."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.exceptions import NotFittedError

from eckart.names import Names
from eckart.results.projection import open_matching
from eckart.sources.dense import Dense
from eckart.sources.source import RowMap, Source


class Transformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """A transformer with `n_components_` outputs, whose input is read by eckart itself."""

    n_components_: int

    @property
    def _n_features_out(self) -> int:
        return self.n_components_

    def _remember_columns(self, columns: Names | None, count: int) -> None:
        self.n_features_in_, self._columns = count, columns
        if columns is not None and all(isinstance(name, str) for name in columns):
            self.feature_names_in_ = np.array(columns, object)
        else:
            self.__dict__.pop("feature_names_in_", None)

    def _check_fitted(self) -> None:
        if "n_features_in_" not in self.__dict__:
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet: call fit first")

    def _open(self, data: Any) -> Source:
        """New data, matched to the fitted columns."""
        self._check_fitted()
        return open_matching(data, self._columns, self.n_features_in_, type(self).__name__)


def plain_rows(source: Source, work: RowMap) -> Any:
    """`work` on the rows, as an array: frames are for `set_output` to make."""
    if isinstance(source, Dense) and source.columns is not None:
        return work(source)
    rows = source.map_rows(work, None)
    if hasattr(rows, "dask"):
        return rows.to_dask_array() if hasattr(rows, "to_dask_array") else rows
    return np.asarray(rows) if hasattr(rows, "columns") else rows

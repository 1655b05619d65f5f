"""What every result of a fit to a table promises."""

import dataclasses

import numpy as np
import pytest
from numpy.testing import assert_allclose
from saved_results import RESULTS, TABLE

import eckart
from eckart.messages import Remark
from eckart.results.decomposition import Fit

# These describe new rows under a fit, and are no fits themselves.
FITS = [kind for kind in RESULTS if kind not in ("check", "matches", "membership")]


@pytest.fixture(
    scope="module", params=[(kind, loaded) for kind in FITS for loaded in (False, True)], ids=str
)
def fitted(request, tmp_path_factory):
    kind, loaded = request.param
    make, data = RESULTS[kind]
    if not loaded:
        return make(), data
    path = tmp_path_factory.mktemp("saved") / "result"
    make().save(path)
    return eckart.load(path), data


def test_it_has_the_shared_members(fitted):
    result, _ = fitted
    assert isinstance(result, Fit)
    assert type(result.k) is int
    assert result.k >= 1
    assert type(result.names) is tuple
    assert all(isinstance(name, str) for name in result.names)
    assert result.columns is None or type(result.columns) is tuple
    # Format 2 counts the rows of every kind.
    assert type(result.n_rows) is int
    assert type(result.converged) is bool
    assert type(result.remarks) is tuple
    assert all(isinstance(remark, Remark) and remark.code for remark in result.remarks)


def test_its_class_is_public_and_frozen(fitted):
    result, _ = fitted
    assert getattr(eckart, type(result).__name__) is type(result)
    with pytest.raises(dataclasses.FrozenInstanceError):
        result.k = 1


def test_its_names_head_its_scores(fitted):
    result, data = fitted
    if data is None or not hasattr(result, "transform"):
        assert len(result.names) == result.k
        return
    scores = result.transform(data)
    assert np.reshape(scores, (len(data), -1)).shape[1] == len(result.names)
    if data is TABLE:
        assert (tuple(scores.columns), list(scores.index)) == (result.names, list(TABLE.index))
        assert (result.columns, result.n_rows) == (tuple(TABLE.columns), len(TABLE))


def test_an_affine_map_is_offered_only_where_it_gives_the_scores(fitted):
    result, data = fitted
    assert hasattr(result, "affine") == (
        type(result).__name__ in ("Model", "SparseModel", "RobustModel")
    )
    if hasattr(result, "affine"):
        rows, (matrix, bias) = np.array(data), result.affine()
        rows[0, 0] += 100
        assert_allclose(rows @ matrix + bias, result.transform(rows), atol=1e-9)


def test_the_model_inside_a_pod_gives_its_scores():
    make, data = RESULTS["pod"]
    assert_allclose(make().model.transform(data), make().transform(data))


def test_sparse_components_do_not_borrow_the_error_of_plain_ones():
    assert not hasattr(RESULTS["sparse"][0](), "error")

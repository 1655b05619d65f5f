import numpy as np
import pandas as pd
import pytest
from drawing import AWKWARD, drawn_texts, new_axes
from numpy.testing import assert_allclose

import eckart


@pytest.fixture(scope="module")
def frame():
    return pd.DataFrame(np.random.default_rng(0).random((60, 5)), columns=AWKWARD)


def test_the_net_passes_through_the_nodes(frame):
    model = eckart.elastic_map(frame, (5, 4))
    ax = model.plot.net(frame, AWKWARD[1:3], ax=new_axes())
    lines = ax.collections[-1].get_segments()
    assert len(lines) == 9
    assert_allclose(lines[0], model.nodes[:, 0, 1:3])
    assert set(AWKWARD[1:3]) <= set(drawn_texts(ax))
    assert "PC1 of the nodes" in drawn_texts(model.plot.net(ax=new_axes()))
    assert model.plot.scores(frame, ax=new_axes()).get_xlabel().startswith("EM1")


def test_a_column_on_a_curve_and_on_a_surface(frame):
    curve, surface = eckart.elastic_map(frame, 6), eckart.elastic_map(frame, (5, 4))
    ax = curve.plot.column(AWKWARD[1], ax=new_axes())
    assert_allclose(ax.lines[0].get_ydata(), curve.nodes[:, 1])
    ax = surface.plot.column(AWKWARD[1], ax=new_axes())
    assert_allclose(ax.images[0].get_array(), surface.nodes[..., 1].T)
    assert AWKWARD[1] in drawn_texts(ax)


def test_modes_of_shapes_and_of_other_points():
    rng = np.random.default_rng(0)
    shapes = np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) + rng.normal(0, 0.1, (30, 4, 2))
    model = eckart.geodesic_pca(shapes, 2, manifold="shapes")
    lines = model.plot.mode(2, ax=new_axes()).lines
    assert_allclose(lines[1].get_xydata()[:-1], model.mean, atol=1e-12)
    far = model.transform(lines[2].get_xydata()[:-1])
    assert_allclose(far, [0, 2 * model.eigenvalues[1] ** 0.5], atol=1e-9)
    assert len(model.plot.scree(ax=new_axes()).patches) == 2
    assert model.plot.scores(shapes, ax=new_axes()).get_xlabel().startswith("PC1")
    model = eckart.geodesic_pca(shapes.mT @ shapes, 1, manifold="spd")
    assert_allclose(model.plot.mode(ax=new_axes()).lines[1].get_ydata(), model.mean.ravel())


@pytest.mark.parametrize("function", ["multilinear_pca", "tucker", "parafac"])
def test_factors_scores_and_scree_of_tensors(function):
    tensor = np.einsum("ir,jr,kr->ijk", *np.random.default_rng(0).standard_normal((3, 8, 2)))
    model, along = getattr(eckart, function)(tensor, 2), np.arange(8) * 10 + 300
    line = model.plot.factor(1, along, ax=new_axes()).lines[1]
    assert_allclose(line.get_xydata().T, [along, model.factors[1][:, 1]])
    assert len(model.plot.scree(ax=new_axes()).patches) == model.explained.size
    assert f"{model.explained.max():.1%}" in model.plot.scores(tensor, ax=new_axes()).get_xlabel()
    with pytest.raises(ValueError, match="axis cannot be 3"):
        model.plot.factor(3)

"""A saved variant with any one field changed is refused on loading, or else works throughout."""

from itertools import chain
from pathlib import Path

import numpy as np
import pytest
from saved_results import POINTS, RESULTS, ROWS, TABLE, read_parts, write_parts

import eckart

HOLED = TABLE.mask(np.eye(*TABLE.shape, dtype=bool))
KINDS = "sparse,robust,low rank plus sparse,kernel,elastic,geodesic,multilinear,tucker,parafac"
MODELS = {kind: RESULTS[kind] for kind in KINDS.split(",")} | {
    "filling kernel": (lambda: eckart.kernel_pca(HOLED, 2, scale=True, missing="fit"), HOLED),
    "precomputed": (lambda: eckart.kernel_pca(ROWS @ ROWS.T, kernel="precomputed"), ROWS @ ROWS.T),
    "filling elastic": (lambda: eckart.elastic_map(HOLED, 5, missing="fit"), HOLED),
    "named sphere": (lambda: eckart.geodesic_pca(TABLE * 0 + POINTS, manifold="sphere"), POINTS),
    "named tucker": (lambda: eckart.tucker(TABLE, 2), TABLE),
}
ARRAY_CHANGES = {
    "shorter": lambda array: array[1:],
    "narrower": lambda array: array[..., :1],
    "empty": lambda array: array[:0],
    "deeper": lambda array: array[..., None],
    "one cell": lambda array: array.flat[0],
    "text": lambda array: array.astype(str),
    "complex": lambda array: np.ones(array.shape, complex),
    "zeros": lambda array: np.zeros(array.shape),
    "NaN": lambda array: np.full(array.shape, np.nan),
}


def changed_fields(fields):
    """Change each field in turn, in place, and name the change."""
    for name, value in list(fields.items()):
        if isinstance(value, list):
            others = [value[1:], value[:1], value[::-1], [], None]
        else:
            others = {str: ["other"], int: [0, -1], float: [-1.0, np.nan]}.get(type(value), [None])
        for fields[name] in others:
            yield f"{name} = {fields[name]}"
        fields[name] = value


def changed_arrays(arrays):
    for name, array in list(arrays.items()):
        for words, change in ARRAY_CHANGES.items():
            arrays[name] = change(array)
            yield f"{name} {array.shape}: {words}"
        arrays[name] = array


def use(model, data):
    str(model)
    if hasattr(model, "to_array"):
        # With a factor cut short, this is a sound model of a smaller tensor.
        data = model.to_array()
    scores = np.asarray(model.transform(data))
    assert len(scores) == len(data)
    assert scores.dtype.kind == "f"
    assert np.isfinite(scores).all()
    if getattr(model, "kernel", None) != "precomputed":
        assert np.shape(model.inverse_transform(scores)) == data.shape
    for name in "reconstruction_error", "check", "split", "fill":
        getattr(model, name, len)(data)


@pytest.mark.parametrize("name", MODELS)
def test_a_changed_field_is_refused_or_harmless(name, tmp_path):
    (make, data), path, failures = MODELS[name], tmp_path / "model", []
    make().save(path)
    use(eckart.load(path), data)
    header, arrays = read_parts(path)
    for change in chain(changed_fields(header["result"]["fields"]), changed_arrays(arrays)):
        write_parts(path, header, arrays)
        try:
            model = eckart.load(path)
        except ValueError:
            continue
        try:
            use(model, data)
        except Exception as error:
            failures.append(f"{change}: {error!r:.60}")
    assert not failures, "\n".join(failures)


@pytest.mark.parametrize(
    "name",
    [
        "sparse",
        "robust",
        "pursuit",
        "kernel",
        "elastic",
        "geodesic",
        "multilinear",
        "tucker",
        "parafac",
    ],
)
def test_a_released_fit_that_stopped_short_has_a_remark(name, tmp_path):
    header, arrays = read_parts(Path(__file__).parents[1] / f"fixtures/format1/{name}.npz")
    header["result"]["fields"]["converged"] = False
    write_parts(tmp_path / "model", header, arrays)
    model = eckart.load(tmp_path / "model")
    assert [remark.code for remark in model.remarks] == ["not-converged"]
    assert model.remarks[0] in str(model)
    assert (model.k, model.converged) == (len(model.names), False)
    assert model.n_rows in (12, 30)

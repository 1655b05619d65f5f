"""A saved result whose fields were edited is refused by `load`, or else works throughout."""

import numpy as np
import pandas as pd
import pytest
import xarray
from saved_results import RESULTS, ROWS, TABLE, read_parts, write_parts

import eckart

MONTHS = xarray.date_range("2000", periods=30, freq="MS", calendar="noleap", use_cftime=True)
FIELD = xarray.DataArray(
    np.random.default_rng(0).random((30, 3, 2)),
    {"time": MONTHS, "lat": [0.0, 10, 20], "lon": [0, 5]},
)
GAPPY = TABLE.mask(np.eye(40, 5, dtype=bool)) * 3
WRONG_VALUES = [None, -1, 0, 2.5, 10**6, float("nan"), "x", [], {"dict": {}}]


def use_modes(modes):
    modes.to_dataset()
    assert np.isfinite(modes.transform(modes.reconstruct())).all()


def use_check(seen):
    str(seen), seen.contributions, seen.t2_contributions, seen.suspect
    seen.row_name(len(seen.t2) - 1)


def use_chart(chart):
    for rows in TABLE, GAPPY:
        seen = chart.check(rows.to_numpy())
        use_check(seen)
        assert np.isfinite(seen.q).all()
    assert chart.check(1e6 * ROWS[0]).alarm.all()


def use_faces(faces):
    found = faces.identify(faces.inverse_transform(faces.scores))
    assert np.isfinite(found.distance).all()
    str(found), faces.eigenfaces, faces.identify(np.ones((9, 9), np.uint8))


def use_matches(found):
    np.column_stack([np.atleast_1d(found.label), np.logical_not(found.known), found.nearest + 1])


def use_pod(modes):
    assert np.isfinite(modes.inverse_transform(modes.transform(ROWS))).all()


def use_spectrum(modes):
    assert np.isfinite(modes.peaks(2).frequencies).all()
    assert np.isfinite(modes.explained).all()


def use_fit(fit):
    assert np.isfinite(fit.normals).all()
    assert np.isfinite(fit.nearest(ROWS[:, :3])).all()
    if fit.slopes is not None:
        # An index of text would turn the name None into NaN.
        x = pd.DataFrame(ROWS[:, :2], None, fit.x_columns and pd.Index(fit.x_columns, object))
        assert np.isfinite(fit.distance(x, fit.predict(x))).all()


CASES = {
    "eof": (
        lambda: eckart.eof(FIELD, 2, anomalies="month", detrend=True, rotation="varimax"),
        use_modes,
    ),
    "chart": (lambda: eckart.monitor(TABLE, 2, lags=1), use_chart),
    "check": (lambda: eckart.monitor(TABLE, 2).check(GAPPY), use_check),
    "faces": (RESULTS["faces"][0], use_faces),
    "matches": (RESULTS["matches"][0], use_matches),
    "pod": (RESULTS["pod"][0], use_pod),
    "spectral": (RESULTS["spectral"][0], use_spectrum),
    "line": (lambda: eckart.total_least_squares(TABLE[["a", "b"]], TABLE["c"]), use_fit),
}


def wrong_arrays(array):
    yield from (array[:-1], array[:0], array[None], array.T[:-1].T, array.astype(str))
    if array.dtype.kind in "fciub":
        yield from (array.astype(int), array.real + 0.5, array * np.nan, array * 0, array[::-1])
        yield from (array * 1j, -1 - array.real)


def edits(holder, arrays, path=()):
    """Change each part of a header in place, in many ways, and name each change."""
    keys = range(min(len(holder), 2)) if isinstance(holder, list) else list(holder)
    for key in keys:
        value, place = holder[key], (*path, key)
        if key in ("kind", "model", "chart"):
            continue
        shorter = [value[:-1], value[:1] * len(value)] if isinstance(value, list) else []
        for holder[key] in WRONG_VALUES + shorter:
            yield place, holder[key]
        holder[key] = value
        if isinstance(value, dict) and "array" in value:
            array = arrays[name := value["array"]]
            for arrays[name] in wrong_arrays(array):
                yield place, arrays[name]
            arrays[name] = array
        elif isinstance(value, dict | list):
            yield from edits(value, arrays, place)


@pytest.mark.filterwarnings("ignore::numpy.exceptions.ComplexWarning")
@pytest.mark.parametrize("case", CASES)
def test_an_edited_file_is_refused_or_works(case, tmp_path):
    (make, use), path = CASES[case], tmp_path / "result"
    make().save(path)
    use(eckart.load(path))
    (header, arrays), failures = read_parts(path), []
    for place, wrong in edits(header["result"]["fields"], arrays):
        write_parts(path, header, arrays)
        try:
            loaded = eckart.load(path)
        except ValueError:
            continue
        try:
            use(loaded)
        except Exception as error:
            failures.append(f"{place} = {wrong!r:.40}: {error!r:.80}")
    assert not failures, "\n".join(failures)

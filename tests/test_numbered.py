import numpy as np
import pandas as pd
import pytest

import eckart
from eckart.numbered import beside_spectrum

NM = [str(nm) for nm in range(1100, 1160, 2)]
STEPS = ["snv", "savgol:7,2,1"]


@pytest.mark.parametrize(
    ("columns", "is_known", "beside"),
    [
        (["octane", *NM], False, ("octane",)),
        (["y1", "y2", *(f"X{nm}" for nm in NM[::-1]), "pH"], False, ("y1", "y2", "pH")),
        (["fat", *(f"V{i}" for i in range(1, 30))], True, ("fat",)),
        (["fat", *(f"nir {nm}" for nm in NM), *(f"mir {nm}" for nm in NM[:12])], True, ("fat",)),
        ([*(f"OTU{i}" for i in range(1, 30)), "Other"], False, ()),
        ([*(f"OTU{i}" for i in np.cumsum([3, 1, 9, 2, 20] * 6)), "Other"], False, ()),
        ([*NM[:10], "glucose", *NM[10:]], True, ()),
        (["octane", *NM[:5]], True, ()),
        (NM, True, ()),
    ],
)
def test_what_stands_beside_a_spectrum(columns, is_known, beside):
    assert beside_spectrum(columns, is_known=is_known) == beside


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    spectra = pd.DataFrame(rng.normal(size=(60, len(NM))).cumsum(axis=1), columns=NM)
    return spectra.assign(octane=87 + rng.normal(size=60))[["octane", *NM]]


@pytest.mark.parametrize(
    "method", ["pca", "analyze", "monitor", "sparse_pca", "robust_pca", "kernel_pca"]
)
def test_steps_on_rows_leave_a_response_out(frame, method, tmp_path):
    frame.to_csv(tmp_path / "spectra.csv", index=False)
    fit = getattr(eckart, method)
    found, alone = fit(tmp_path / "spectra.csv", 2, steps=STEPS), fit(frame[NM], 2, steps=STEPS)
    assert "spectrum-alone" in [remark.code for remark in found.remarks]
    found, alone = (fit.model if method == "monitor" else fit for fit in (found, alone))
    np.testing.assert_allclose(found.transform(frame[NM]), alone.transform(frame[NM]), atol=1e-8)


def test_one_of_two_such_columns_is_the_response(frame):
    fit = eckart.pcr(frame.assign(density=np.arange(60) % 7), "octane", 3, steps=STEPS)
    np.testing.assert_allclose(fit.fitted, eckart.pcr(frame, "octane", 3, steps=STEPS).fitted)


def test_without_such_steps_it_is_a_variable_and_is_pointed_out(frame, tmp_path):
    frame.to_csv(tmp_path / "spectra.csv", index=False)
    table = eckart.read_table(tmp_path / "spectra.csv")
    assert ("beside-spectrum", ("octane",)) in [(r.code, r.names) for r in table.remarks]
    assert eckart.pca(table, 2, steps=["top:40"]).columns[0] == "octane"

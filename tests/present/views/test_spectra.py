import numpy as np
import pandas as pd
import pytest

import eckart
from eckart.present.views.variables import LinesView

RNG = np.random.default_rng(0)
BANDS = np.exp(-(((np.arange(60) - np.array([[15], [30], [45]])) / 6) ** 2))
SPECTRA = RNG.normal(size=(200, 3)) @ BANDS + 0.01 * RNG.normal(size=(200, 60))
FACTORS = RNG.normal(size=(200, 3))
INTERLEAVED = FACTORS[:, np.arange(60) % 3] + RNG.normal(size=(200, 60))
IN_BLOCKS = FACTORS[:, np.arange(60) // 20] + 0.8 * RNG.normal(size=(200, 60))
IDS = np.sort(RNG.choice(200_000, 60, replace=False))


def view_of(values, columns, **options):
    data = values if columns is None else pd.DataFrame(values, columns=columns)
    return eckart.pca(data, 3).plot.components.loadings_view(**options)


@pytest.mark.parametrize("values", [INTERLEAVED, IN_BLOCKS], ids=["interleaved", "in blocks"])
@pytest.mark.parametrize(
    "columns",
    [None, range(1, 61), [f"Q{j}" for j in range(1, 61)], IDS, [f"ENSG{j:011d}" for j in IDS]],
    ids=["unnamed", "numbers", "questions", "Entrez", "Ensembl"],
)
def test_numbered_columns_are_no_spectrum(values, columns):
    assert not isinstance(view_of(values, columns), LinesView)
    assert isinstance(view_of(values, columns, kind="lines"), LinesView)


@pytest.mark.parametrize("columns", [None, range(60), [f"V{j}" for j in range(1, 61)]])
def test_a_spectrum_is_known_by_its_numbers_whatever_its_names(columns):
    assert isinstance(view_of(SPECTRA, columns), LinesView)


@pytest.mark.parametrize(
    ("form", "options", "title"),
    [
        ("{} nm", {}, "Wavelength (nm)"),
        ("nm_{}", {"lang": "zh"}, "波长 (nm)"),
        ("{}cm-1", {}, "Wavenumber (cm⁻¹)"),
        ("{}", {"unit": "eV"}, "Variable (eV)"),
    ],
)
def test_the_axis_has_its_unit(form, options, title):
    view = view_of(SPECTRA, [form.format(900 + 2 * j) for j in range(60)], **options)
    assert view.titles[0] == title


@pytest.mark.parametrize("direction", [1, -1])
def test_lines_break_at_each_gap_and_nowhere_else(direction):
    scale = np.r_[1000:1040:2, 1100:1140:2, 1300:1340:2][::direction]
    along = view_of(SPECTRA, scale).along
    assert np.flatnonzero(np.isnan(along)).tolist() == [20, 41]
    assert along[np.isfinite(along)].tolist() == scale.tolist()
    uneven = (1e7 / np.linspace(10_000, 4000, 60)).round(1)[::direction]
    assert np.isfinite(view_of(SPECTRA, uneven).along).all()

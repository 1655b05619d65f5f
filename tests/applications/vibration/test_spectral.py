import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import signal

import eckart

RATE = 100.0


def shaken_chain(count=5, n=200_000, damping=0.01):
    """Equal masses between two walls under random forces, with its exact frequencies and shapes."""
    numbers = np.arange(1, count + 1)
    frequencies = 20 * np.sin(numbers * np.pi / (2 * count + 2))
    shapes = np.sin(np.outer(numbers, numbers) * np.pi / (count + 1)) * (2 / (count + 1)) ** 0.5
    stiffness = (20 * np.pi) ** 2 * (2 * np.eye(count) - np.eye(count, k=1) - np.eye(count, k=-1))
    squares, axes = np.linalg.eigh(stiffness)
    forces = np.random.default_rng(0).standard_normal((n, count)) @ axes
    poles = np.exp(np.sqrt(squares) * (-damping + 1j * (1 - damping**2) ** 0.5) / RATE)
    responses = [
        signal.lfilter([1], [1, -2 * pole.real, abs(pole) ** 2], force)
        for pole, force in zip(poles, forces.T, strict=True)
    ]
    return np.transpose(responses) @ axes.T, frequencies, shapes


def test_a_chains_frequencies_and_mode_shapes():
    motion, frequencies, shapes = shaken_chain()
    modes = eckart.spectral_pca(motion, RATE)
    peaks = modes.peaks()
    assert_allclose(peaks.frequencies, frequencies, rtol=0.01)
    assert (np.abs(np.vecdot(shapes, peaks.shapes)) ** 2).min() > 0.995
    assert np.abs(peaks.shapes.imag).max() < 0.05
    assert_array_equal(modes.peaks(5).frequencies, peaks.frequencies)


@pytest.mark.parametrize(("p", "segment", "overlap"), [(4, 64, 0.5), (3, 51, 0), (30, 128, 0.75)])
def test_it_decomposes_scipys_cross_spectral_matrix(p, segment, overlap):
    rng = np.random.default_rng(0)
    signals = rng.standard_normal((600, p)).cumsum(axis=0) @ rng.standard_normal((p, p)) + 100
    modes = eckart.spectral_pca(signals, RATE, 2, segment=segment, overlap=overlap)
    options = {"nperseg": segment, "noverlap": int(overlap * segment)}
    frequencies, cross = signal.csd(signals.T[None], signals.T[:, None], RATE, **options)
    matrices = cross.transpose(2, 0, 1)
    assert_allclose(modes.frequencies, frequencies)
    assert_allclose(modes.eigenvalues, np.linalg.eigvalsh(matrices)[:, :-3:-1])
    assert_allclose(modes.power, np.trace(cross).real)
    vectors = modes.components.mT
    assert_allclose(matrices @ vectors / modes.eigenvalues[:, None], vectors, atol=1e-8)
    assert_allclose(np.linalg.norm(modes.components, axis=2), 1)


def test_a_delay_shows_as_a_lagging_phase():
    angles = 2 * np.pi * 12.5 * np.arange(4096) / RATE
    modes = eckart.spectral_pca(np.column_stack([2 * np.cos(angles), np.cos(angles - 1)]), RATE)
    peaks = modes.peaks(1)
    assert peaks.frequencies == [12.5]
    assert_allclose(peaks.shapes[0], np.array([2, np.exp(-1j)]) / 5**0.5, atol=1e-9)
    assert modes.power.sum() * modes.frequencies[1] == pytest.approx(2.5)


@pytest.mark.parametrize("n", [2_000, 100_000])
@pytest.mark.parametrize("p", [1, 4])
def test_noise_and_silence_have_no_peaks(n, p):
    noise = np.random.default_rng(0).standard_normal((n, p))
    assert "No peak" in str(eckart.spectral_pca(noise, RATE))
    assert not eckart.spectral_pca(noise * 0, RATE).explained.any()


def test_channels_keep_their_names_through_saving(tmp_path):
    frame = pd.DataFrame(shaken_chain(2, 8000)[0], columns=["left", "right"])
    modes = eckart.spectral_pca(frame, RATE)
    modes.save(tmp_path / "modes.npz")
    loaded = eckart.load(tmp_path / "modes.npz")
    assert_array_equal(loaded.components, modes.components)
    assert "right" in str(loaded)


@pytest.mark.parametrize(
    ("signals", "options", "message"),
    [
        (np.ones((3, 500)), {}, "samples in rows"),
        (np.ones((500, 3)), {"rate": 0}, "rate"),
        (np.ones((500, 3)), {"k": 4}, "from 1 to 3"),
        (np.ones((500, 3)), {"segment": 501}, "segment"),
        (np.ones((500, 3)), {"overlap": 1}, "overlap"),
        (np.where(np.eye(500, 3), np.nan, 1), {}, "unbroken"),
    ],
)
def test_bad_arguments_are_named(signals, options, message):
    with pytest.raises(ValueError, match=message):
        eckart.spectral_pca(signals, **{"rate": RATE, **options})

"""PCA at each frequency: frequency-domain decomposition, also called spectral POD."""

from numbers import Real
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, NamedTuple

import numpy as np

from eckart.arrays import CORE_CACHE_VALUES, FLOAT64, Array, slices
from eckart.checks import check_count
from eckart.messages import Remark
from eckart.names import Names, column_names
from eckart.results.decomposition import Fit
from eckart.results.result import Grid, Summary
from eckart.schema import complexes, record
from eckart.sources.errors import MissingCellError
from eckart.sources.tables import open_rows
from eckart.system.memory import require_memory
from eckart.system.threads import map_ranges

if TYPE_CHECKING:
    from eckart.present.plots.vibration import SpectralPlots

SHORTEST_SEGMENT = 8


class Peaks(NamedTuple):
    """Resonances by rising frequency: (m,) frequencies, (m,) eigenvalues, (m, p) mode shapes."""

    frequencies: Array
    eigenvalues: Array
    shapes: Array


@record
class SpectralModes(Fit):
    """What `spectral_pca` gives: k components of p channels at each of f frequencies.

    Attributes:
        frequencies: (f,) from 0 to half the rate.
        eigenvalues: (f, k) one-sided power densities, in squared signal units per unit of rate.
        components: (f, k, p) complex unit vectors, each with its largest entry real and positive.
            The motion in a mode is the real part of `component * exp(2j * pi * frequency * t)`.
        power: (f,) the sum of all the eigenvalues, which is that of the channels' densities.
        n_rows: the samples; None in a file that eckart 0.1 saved.
        segment: the samples in each segment.
        n_segments: how many were averaged.

    Examples:
        >>> signals = np.random.default_rng(0).standard_normal((4096, 3))
        >>> modes = eckart.spectral_pca(signals, 100, k=2)
        >>> modes.frequencies.shape, modes.components.shape
        ((129,), (129, 2, 3))
    """

    kind: ClassVar[str] = "spectral"

    frequencies: Annotated[Array, "f"]
    eigenvalues: Annotated[Array, "f k"]
    components: Annotated[Array, "f k p", complexes]
    power: Annotated[Array, "f"]
    columns: Annotated[Names | None, "p"]
    n_rows: int | None = None
    segment: int
    n_segments: int

    converged: ClassVar[bool] = True
    remarks: ClassVar[tuple[Remark, ...]] = ()

    @property
    def k(self) -> int:
        return self.components.shape[1]

    @property
    def explained(self) -> Array:
        """(f, k) each eigenvalue's share of the power at its frequency."""
        return self.eigenvalues / np.where(self.power > 0, self.power, 1)[:, None]

    @property
    def plot(self) -> "SpectralPlots":
        from eckart.present.plots.vibration import SpectralPlots

        return SpectralPlots(self.frequencies, self.eigenvalues, self.columns, self.peaks)

    def peaks(self, count: int | None = None) -> Peaks:
        """The `count` most prominent peaks of the first eigenvalue, or all that stand out."""
        from scipy.signal import find_peaks

        if count is not None:
            check_count("count", count, 0, remark=", or None")
        first = self.eigenvalues[:, 0]
        # Below this floor lies only rounding, whose peaks mean nothing.
        levels = np.log(np.maximum(first, 1e-20 * first.max() or 1.0))
        # The logarithm of an average of m segments scatters by about 1 / sqrt(m).
        least = 9 / self.n_segments**0.5 if count is None else 0
        # The two ends hold half a bin's power, and would make their neighbours stand out.
        found, traits = find_peaks(levels[1:-1], prominence=least)
        chosen = 1 + np.sort(found[np.argsort(-traits["prominences"])[:count]])
        return Peaks(self.frequencies[chosen], first[chosen], self.components[chosen, 0])

    def summary(self) -> Summary:
        _, k, p = self.components.shape
        peaks = self.peaks()
        names = [f"{frequency:.6g}" for frequency in peaks.frequencies]
        shares = self.explained[np.searchsorted(self.frequencies, peaks.frequencies), 0]
        sizes = np.column_stack([peaks.eigenvalues, shares])
        channels = column_names(self.columns, p)
        grids = [
            Grid("Peaks", names, ["eigenvalue", "share"], sizes, [".6g", ".2%"], "frequency"),
            Grid("Mode shapes (real parts)", channels, names, peaks.shapes.real.T),
        ]
        return Summary(
            f"Spectral PCA (channels not scaled): {p:,} channels, {k:,} kept at each frequency",
            grids if names else [],
            [
                *([] if names else ["No peak stands out from the scatter of the estimate."]),
                f"Welch's method: {self.n_segments:,} segments of {self.segment:,} samples, "
                f"so frequencies are {self.frequencies[1]:.4g} apart.",
            ],
        )

    def check_loaded(self) -> None:
        if not (np.isfinite(self.components).all() and self.eigenvalues.min() >= 0):
            raise ValueError("a mode that is not finite, or a negative power")
        check_count("n_segments", self.n_segments, 1)


def spectral_pca(
    signals: Any, rate: float, k: int = 1, *, segment: int | None = None, overlap: float = 0.5
) -> SpectralModes:
    """The principal components of Welch's cross-spectral matrix, at each frequency.

    The first eigenvalue peaks at each resonance, and its vector there is the mode shape.

    Args:
        signals: (n, p) evenly spaced samples of p channels, as an array, a frame or a file's path.
        rate: samples for each unit of time; in hertz, the frequencies are in hertz.
        k: how many components to keep at each frequency.
        segment: the samples in each segment, which is centred and tapered by Hann's window.
            Longer ones give finer frequencies and noisier estimates. By default, the power of
            two nearest to 4 times the square root of n.
        overlap: the share of a segment that the next one repeats.

    Examples:
        >>> wave = np.sin(2 * np.pi * 12.5 * np.arange(4096) / 100)
        >>> noise = np.random.default_rng(0).standard_normal((4096, 3))
        >>> eckart.spectral_pca(np.outer(wave, [1, 2, 1]) + noise, 100).peaks().frequencies.tolist()
        [12.5]
    """
    if not (isinstance(rate, Real) and 0 < float(rate) < np.inf):
        raise ValueError(f"rate cannot be {rate!r}: give the samples for each second, above 0")
    if not (isinstance(overlap, Real) and 0 <= float(overlap) < 1):
        raise ValueError(f"overlap cannot be {overlap!r}: give a share from 0 to below 1")
    block = open_rows(signals).block
    try:
        block.check_cells()
    except MissingCellError as gap:
        advice = "signals must be unbroken, so interpolate it or pass a stretch without gaps"
        raise MissingCellError(gap.row, gap.column, gap.columns, advice) from None
    n, p = block.values.shape
    length = _segment_length(segment, n)
    step = length - int(overlap * length)
    segments = np.lib.stride_tricks.sliding_window_view(block.values, length, axis=0)[::step]
    reason = f", as there are {p:,} channels and {len(segments):,} segments"
    check_count("k", k, 1, min(p, len(segments)), reason)
    require_memory(8.0 * (segments.size + length * p * k), "this spectrum", "lower the overlap")

    window = np.sin(np.pi * np.arange(length) / length) ** 2
    values, vectors, power = _eigenpairs(_transforms(segments, window), k)
    # One side of the spectrum holds the power of both, but for the ends, which have no twin.
    density = np.full(len(power), 2 / (rate * (window @ window) * len(segments)))
    density[[0] if length % 2 else [0, -1]] /= 2
    return SpectralModes(
        frequencies=np.fft.rfftfreq(length, 1 / rate),
        eigenvalues=values * density[:, None],
        components=vectors,
        power=power * density,
        columns=block.columns,
        n_rows=n,
        segment=length,
        n_segments=len(segments),
    )


def _segment_length(segment: int | None, n: int) -> int:
    if n < 2 * SHORTEST_SEGMENT:
        raise ValueError(
            f"the signals have only {n} samples: put the samples in rows and the channels in "
            f"columns, with at least {2 * SHORTEST_SEGMENT} rows"
        )
    if segment is None:
        return min(2 ** round(np.log2(4 * n**0.5)), n // 2)
    return check_count("segment", segment, SHORTEST_SEGMENT, n, ", the number of samples")


def _transforms(segments: Array, window: Array) -> Array:
    """(segments, channels, frequencies): the Fourier transforms of the tapered segments."""
    count, p, length = segments.shape
    transforms = np.empty((count, p, length // 2 + 1), np.complex128)

    def fill(share: slice) -> None:
        for part in slices(share.start, share.stop, max(CORE_CACHE_VALUES // (p * length), 1)):
            tapered = np.array(segments[part], FLOAT64, order="C")
            tapered -= tapered.mean(axis=2, keepdims=True)
            tapered *= window
            np.fft.rfft(tapered, out=transforms[part])

    map_ranges(fill, count, p * length)
    return transforms


def _eigenpairs(transforms: Array, k: int) -> tuple[Array, Array, Array]:
    """At each frequency, the k eigenpairs and the trace of the transforms' summed products."""
    count, p, f = transforms.shape
    values, vectors, traces = np.empty((f, k)), np.empty((f, k, p), np.complex128), np.empty(f)

    def fill(share: slice) -> None:
        for part in slices(share.start, share.stop, max(CORE_CACHE_VALUES // (p * count), 4)):
            rows = np.ascontiguousarray(transforms[:, :, part].transpose(2, 0, 1))
            # With more channels than segments, the segments' products have the same eigenvalues.
            gram = rows.mT @ rows.conj() if p <= count else rows.conj() @ rows.mT
            found, bases = np.linalg.eigh(gram)
            leading = bases[:, :, ::-1][:, :, :k]
            if p > count:
                leading = np.linalg.qr(rows.mT @ leading)[0]
            values[part], vectors[part] = found[:, ::-1][:, :k], _with_real_peak(leading.mT)
            traces[part] = found.sum(axis=1)

    map_ranges(fill, f, p * count)
    return np.maximum(values, 0), vectors, traces


def _with_real_peak(vectors: Array) -> Array:
    """Each vector turned so that its largest entry, or the first of a tie, is real and positive."""
    sizes = np.abs(vectors)
    lead = np.argmax(sizes >= (1 - 1e-6) * sizes.max(axis=-1, keepdims=True), -1, keepdims=True)
    return vectors * np.sign(np.take_along_axis(vectors, lead, -1)).conj()

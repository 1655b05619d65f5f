"""The steps by their formulas, on dense rows in float64, and data to try them on."""

import numpy as np
from scipy.signal import savgol_filter


def spectra(n=60, p=45, seed=0):
    """Positive rows with a few bands, each row with its own level and gain."""
    random = np.random.default_rng(seed)
    bands = np.exp(-(((np.arange(p) / p - random.random((4, 1))) / 0.12) ** 2))
    rows = random.uniform(0.5, 2, (n, 4)) @ bands + 0.02 * random.random((n, p))
    return rows * random.uniform(0.7, 1.4, (n, 1)) + random.uniform(0.1, 1, (n, 1))


def counts(n=300, p=200, seed=0):
    """Poisson counts of three kinds of cell, at depths that differ."""
    random = np.random.default_rng(seed)
    rates = random.lognormal(-1.5, 1.3, p) * random.lognormal(0, 0.7, (3, p))
    depths = random.lognormal(0, 0.4, (n, 1))
    return random.poisson(rates[np.arange(n) % 3] * depths).astype(float)


def by_formula(steps, fitted, new=None):
    """The `new` rows, by default the `fitted` ones, after steps that learn from the fitted."""
    new = fitted if new is None else new
    for step in steps:
        fitted, new = _stepped(step, fitted, fitted), _stepped(step, fitted, new)
    return new


def _stepped(step, fitted, x):
    name, _, text = step.partition(":")
    numbers = [float(part) for part in text.split(",") if part]
    match name:
        case "log" | "log1p" | "sqrt":
            return getattr(np, name)(x)
        case "total":
            total = numbers[0] if numbers else np.median(fitted.sum(axis=1))
            return x / x.sum(axis=1, keepdims=True) * total
        case "unit":
            return x / np.linalg.norm(x, axis=1, keepdims=True)
        case "clr":
            return np.log(x) - np.log(x).mean(axis=1, keepdims=True)
        case "snv":
            return (x - x.mean(axis=1, keepdims=True)) / x.std(axis=1, ddof=1, keepdims=True)
        case "msc":
            slopes, levels = np.polyfit(fitted.mean(axis=0), x.T, 1)
            return (x - levels[:, None]) / slopes[:, None]
        case "savgol":
            return savgol_filter(x, *map(int, numbers))
        case "top":
            return x[:, np.sort(np.argsort(-fitted.var(axis=0))[: int(numbers[0])])]
        case "clip":
            std = np.where(np.ptp(fitted, axis=0) > 0, fitted.std(axis=0, ddof=1), 1)
            return np.clip((x - fitted.mean(axis=0)) / std, -numbers[0], numbers[0])
    raise KeyError(step)


def eigenvalues(rows, k):
    return np.linalg.svd(rows - rows.mean(axis=0), compute_uv=False)[:k] ** 2 / (len(rows) - 1)

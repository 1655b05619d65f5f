"""Seeded questionnaires and panels with a known structure."""

import numpy as np
import pandas as pd

AGREEMENT = ["strongly disagree", "disagree", "neutral", "agree", "strongly agree"]
REGIONS = ["北京", "天津", "河北", "山西", "辽宁", "吉林", "上海", "江苏", "浙江", "安徽"]


def latent_items(n=400, seed=0):
    """Two scales of four items. a4 is worded the other way, x is on both and z on neither."""
    rng = np.random.default_rng(seed)
    pattern = np.vstack([np.kron(np.eye(2), [[0.85], [0.8], [0.7], [0.7]]), [0.6, 0.45], [0, 0]])
    pattern[3] *= -1
    noise = np.sqrt(1 - (pattern**2).sum(axis=1))
    values = rng.standard_normal((n, 2)) @ pattern.T + noise * rng.standard_normal((n, 10))
    return pd.DataFrame(values, columns=[*(f"{s}{i}" for s in "ab" for i in range(1, 5)), "x", "z"])


def survey(n=400, seed=0):
    """Those items, answered from 1 to 5."""
    return latent_items(n, seed).apply(np.digitize, bins=[-1.3, -0.5, 0.3, 1.1]) + 1


def in_words(answers):
    return answers.map(lambda number: AGREEMENT[int(number) - 1], na_action="ignore")


def panel(years=(2020, 2021, 2022), seed=0):
    """Ten regions in some years. The last indicator is a cost."""
    rng = np.random.default_rng(seed)
    n = len(REGIONS) * len(years)
    level = np.repeat(rng.normal(size=len(REGIONS)), len(years)) + 0.4 * rng.normal(size=n)
    frame = pd.DataFrame(
        {"地区": np.repeat(REGIONS, len(years)), "年份": np.tile(years, len(REGIONS))}
    )
    for name, slope in {"产值": 10, "收入": 8, "投资": 5, "消费": 6, "能耗": -4}.items():
        frame[name] = (50 + slope * level + 4 * rng.normal(size=n)).round(2)
    return frame

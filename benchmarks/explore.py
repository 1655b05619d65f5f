"""Time the interactive page on 100,000 x 50, from a click to the painted plots.

python benchmarks/explore.py. It needs Chromium, and the extra `test`.
"""

import sys
import time
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright

import eckart

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from browsing import Tab, launch

ROWS, COLUMNS, REPEATS = 100_000, 50, 5

random = np.random.default_rng(0)
groups = random.integers(4, size=ROWS)
hidden = random.standard_normal((ROWS, 6)) + 2 * random.standard_normal((4, 6))[groups]
values = hidden @ random.standard_normal((6, COLUMNS)) + random.standard_normal((ROWS, COLUMNS))
names = tuple(f"x{j + 1}" for j in range(COLUMNS))
table = eckart.Table(values, names, others={"site": np.array(list("ABCD"), object)[groups]})

with eckart.analyze(table).explore() as page, sync_playwright() as playwright:
    tab, seconds = Tab(launch(playwright), page.url), {}

    def timed(name, button):
        start = time.perf_counter()
        tab.page.dispatch_event(button, "click")
        tab.settle()
        seconds.setdefault(name, []).append(time.perf_counter() - start)

    for _ in range(REPEATS):
        timed("Select a quarter of the rows", "#colour-0")
        timed("Leave them out, refit and redraw", "#leave-out-")
        assert page.result.n_rows == np.count_nonzero(groups)
        timed("Undo", "#undo-")
    for name, times in seconds.items():
        print(f"{name}: median {np.median(times):.2f} s, slowest {max(times):.2f} s")

"""Make explore.png: python docs/images/explore.py. Needs Chromium, and the extra `test`."""

import os
import sys
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

from eckart.files.stored import Stored
from eckart.present.explore.dataset import File
from eckart.present.explore.opening import serve

HERE = Path(__file__).resolve().parent
os.chdir(HERE.parents[1])
sys.path.insert(0, "tests")
from browsing import Tab, launch  # noqa: E402

with serve() as page, sync_playwright() as playwright:
    page.worker.submit(page.worker.explorer.open, File(Stored("examples/wine.csv"))).result()
    tab, scores = Tab(launch(playwright), page.url, size=(1400, 942)), page.result.scores[:, :2]
    tab.click("scores", scores[14])
    tab.wait_for("#selection", "Row 15")
    tab.hover("scores", scores[158])
    tab.wait_for("#tip", "Row 159")
    tab.page.screenshot(path=HERE / "explore.png")
with Image.open(HERE / "explore.png") as image:
    small = image.convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=1)
small.save(HERE / "explore.png", optimize=True)

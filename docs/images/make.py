"""Make the manual's pictures from its examples: python docs/images/make.py docs/PAGE.md...

A page that shows `images/NAME.png` has an example that writes `NAME.png`, or else `NAME.html`,
whose top is photographed. Needs Chromium, and the extra `test`.
"""

import re
import shutil
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parents[1] / "tests"))
from browsing import launch  # noqa: E402
from manual import ROOT, run_examples  # noqa: E402

WINDOW = {"width": 1080, "height": 1100}


def photograph(report: Path, picture: Path) -> None:
    with sync_playwright() as playwright:
        tab = launch(playwright).new_page(viewport=WINDOW)
        tab.goto(report.resolve().as_uri())
        tab.screenshot(path=picture)


def make_pictures(text: str) -> None:
    shutil.copytree(ROOT / "examples", "examples")
    run_examples(text)
    for name in set(re.findall(r"images/([\w-]+\.png)", text)):
        picture = Path(name)
        if (report := picture.with_suffix(".html")).exists() and not picture.exists():
            photograph(report, picture)
        if picture.exists():
            with Image.open(picture) as image:
                small = image.convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=1)
            small.save(HERE / name, optimize=True)
            print(HERE / name)


for page in sys.argv[1:]:
    text = Path(page).read_text(encoding="utf-8")
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        make_pictures(text)

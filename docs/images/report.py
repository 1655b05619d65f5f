"""Make report.png, the top of the README's report: python docs/images/report.py. Needs Chromium."""

import os
import subprocess
import tempfile
from pathlib import Path

from PIL import Image

from eckart.cli.main import main

HERE = Path(__file__).resolve().parent
WIDTH, HEIGHT = 1080, 1110

with tempfile.TemporaryDirectory() as scratch:
    page, shot = Path(scratch, "report.html"), Path(scratch, "report.png")
    wine = HERE.parents[1] / "examples" / "wine.csv"
    main(["report", str(wine), "-o", str(page)], standalone_mode=False)
    flags = ["--headless", "--disable-gpu", "--disable-background-networking", "--hide-scrollbars"]
    flags += ["--disable-quic", "--no-first-run", "--disable-component-update", "--disable-sync"]
    flags += ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    flags += [f"--user-data-dir={scratch}", f"--window-size={WIDTH},{2 * HEIGHT}"]
    subprocess.run(["chromium", *flags, f"--screenshot={shot}", page.as_uri()], check=True)
    with Image.open(shot) as image:
        top = image.convert("RGB").crop((0, 16, WIDTH, HEIGHT))
    top.quantize(256, Image.Quantize.MAXCOVERAGE).save(HERE / "report.png", optimize=True)

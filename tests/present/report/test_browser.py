"""The report as a browser shows it."""

import html
import json
import os
import re
import shutil
import subprocess
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from drawing import AWKWARD
from pages import run_report
from reference import reference_file, shared_path

FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--dump-dom",
]

# Runs after the page has been laid out, and leaves what it saw in an element of its own.
PROBE = """<script>
const boxOf = (node) => {
  const box = node.getBoundingClientRect();
  return [box.left, box.top, box.right, box.bottom];
};
const seen = {
  text: document.body.innerText,
  width: document.body.scrollWidth,
  scripts: document.scripts.length - 1,
  requests: performance.getEntriesByType("resource").length,
  overflow: document.documentElement.scrollWidth - document.documentElement.clientWidth,
  plots: [...document.querySelectorAll("svg")].filter((svg) => svg.clientWidth).map((svg) => ({
    box: boxOf(svg),
    zoom: svg.getScreenCTM().a,
    spots: [...svg.querySelectorAll(".names circle")].map((c) => [c.textContent, boxOf(c)]),
    markers: [...svg.querySelectorAll("use")].map(boxOf),
    texts: [...svg.querySelectorAll("text")].map((node) => [node.textContent, boxOf(node)]),
  })),
};
const out = document.body.appendChild(document.createElement("output"));
out.textContent = JSON.stringify(seen);
</script>"""


@pytest.fixture
def browse(tmp_path):
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chromium is not on the PATH")

    def open_report(source, *options, width=1100):
        page = tmp_path / "report.html"
        run_report(source, page, *options)
        # Without its policy the page runs the probe, and would run any label that was not escaped.
        markup = re.sub("<meta http-equiv.*", "", page.read_text(encoding="utf-8"))
        # A headless window cannot be as narrow as a phone, so the page's own box is.
        narrow = f"<style>html {{ width: {width}px }}</style>" if width < 500 else ""
        page.write_text(markup + narrow + PROBE, encoding="utf-8")
        as_root = ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
        command = [chromium, *FLAGS, *as_root, f"--user-data-dir={tmp_path / 'profile'}"]
        done = subprocess.run(
            [*command, f"--window-size={width},900", page.as_uri()],
            capture_output=True,
            check=True,
            timeout=300,
        )
        return json.loads(
            html.unescape(re.search("<output>(.*)</output>", done.stdout.decode())[1])
        )

    return open_report


def check_layout(seen):
    assert (seen["scripts"], seen["requests"], seen["overflow"]) == (0, 0, 0)
    for plot in seen["plots"]:
        left, top, right, bottom = plot["box"]
        assert right - left > 250
        for text, box in plot["texts"]:
            assert left - 4 < box[0] < box[2] < right + 4, text
            assert top - 4 < box[1] < box[3] < bottom + 4, text
        for (first, a), (second, b) in combinations(plot["texts"], 2):
            # A browser's box for a line of text is taller than its letters.
            across, down = min(a[2], b[2]) - max(a[0], b[0]), min(a[3], b[3]) - max(a[1], b[1])
            assert across < 1 or down < 0.35 * min(a[3] - a[1], b[3] - b[1]), (first, second)


def drawn_in(plot):
    return {text for text, _ in plot["texts"]}


def test_labels_appear_as_typed(browse, tmp_path):
    names = [f"{label} {i}" for i in range(3) for label in AWKWARD]
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(15, 5)), names, AWKWARD)
    frame.assign(**{"</svg><b>": AWKWARD * 3}).to_csv(tmp_path / "a&b.csv")
    seen = browse(tmp_path / "a&b.csv")
    check_layout(seen)
    rows, variables = seen["plots"][:2]
    assert {*names, *AWKWARD, "</svg><b>"} <= drawn_in(rows)
    assert set(AWKWARD) <= drawn_in(variables)
    assert [label for label in [*names, "a&b.csv"] if label not in seen["text"]] == []


def test_the_decathlon(browse):
    seen = browse(reference_file("decathlon"), "--supplementary", "Rank,Points")
    check_layout(seen)
    assert {"Karpov", "Casarsa", "OlympicG", "PC1 (32.7%)"} <= drawn_in(seen["plots"][0])
    assert {"Long.jump", "Points"} <= drawn_in(seen["plots"][1])


def test_a_chinese_yearbook(browse):
    seen = browse(shared_path("data", "tables", "yearbook_employment.csv"), "--lang", "zh")
    check_layout(seen)
    assert "西藏自治区" in drawn_in(seen["plots"][0])
    assert "跳过了表格上方的 3 行" in seen["text"]


def test_spectra(browse):
    path = shared_path("data", "tables", "octane_nir.xlsx")
    seen = browse(path, "--groups", "Octane number", "--no-scale", "-k", "3")
    check_layout(seen)
    assert {"Octane number", "H59"} <= drawn_in(seen["plots"][0])
    assert {"1200", "PC1: Loading"} <= drawn_in(seen["plots"][2])


def test_on_a_phone_nothing_shrinks_out_of_reading_and_names_lie_on_their_points(browse):
    seen = browse(reference_file("octane"), width=390)
    check_layout(seen)
    assert seen["width"] <= 390
    assert min(plot["zoom"] for plot in seen["plots"]) > 0.95
    rows = seen["plots"][0]
    spots = np.array([box for _, box in rows["spots"]]).reshape(-1, 2, 2).mean(axis=1)
    markers = np.reshape(rows["markers"], (-1, 2, 2)).mean(axis=1)
    assert len(spots) == 39
    assert np.linalg.norm(spots[:, None] - markers, axis=2).min(axis=1).max() < 0.5

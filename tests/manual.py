"""The manual's pages, and a way to run their examples."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import matplotlib.pyplot as plt

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^```(python|sh)\n(.*?)^```", re.DOTALL | re.MULTILINE)


def run_examples(text):
    """Run a page's `python` and `sh` blocks in order, in the current folder."""
    plt.switch_backend("agg")
    names = {"__name__": "__main__"}
    for language, code in BLOCK.findall(text):
        if language == "python":
            exec(compile(code, "example", "exec"), names)
        else:
            run_commands(code)
    plt.close("all")


def run_commands(script):
    """Run the lines that call eckart, wherever it was installed."""
    for line in script.replace("\\\n", " ").splitlines():
        if call := re.search(r"(?:^|\.venv/bin/)eckart (.*)", line):
            prefix = shlex.join([sys.executable, "-m", "eckart"])
            done = subprocess.run(
                f"{prefix} {call[1]}", shell=True, capture_output=True, check=False
            )
            assert done.returncode == 0, (line, done.stderr.decode())

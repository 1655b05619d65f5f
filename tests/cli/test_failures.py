"""A command that is stopped ends quietly, and leaves things as they were."""

import os
import signal
import subprocess
import sys

import numpy as np
import pytest
from running import WINE, start

posix = pytest.mark.skipif(os.name != "posix", reason="needs signals and resource limits")

# The first batch of scores is written, and the second never comes.
STALLING = """
import sys, time
from eckart.cli import main, scoring
mapped = scoring.mapped_tables
def stalling(*arguments):
    yield next(mapped(*arguments))
    print("stalled", flush=True)
    time.sleep(60)
scoring.mapped_tables = stalling
main.main(sys.argv[1:])
"""


@posix
@pytest.mark.parametrize(
    ("name", "extension"),
    [("SIGINT", ".csv"), ("SIGINT", ".parquet"), ("SIGTERM", ".xlsx"), ("SIGTERM", ".npy")],
)
def test_a_signal_leaves_the_old_output_and_no_other_file(tmp_path, name, extension):
    output, number = tmp_path / f"scores{extension}", getattr(signal, name)
    output.write_bytes(b"old")
    with WINE.open("rb") as data:
        process = subprocess.Popen(
            [
                sys.executable,
                "-c",
                STALLING,
                "fit",
                "-",
                "--exclude",
                "cultivar",
                "--scores",
                output,
            ],
            stdin=data,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=os.environ | {"TMPDIR": str(tmp_path), "POLARS_TEMP_DIR": str(tmp_path / "polars")},
            # A test runner in the background ignores Ctrl-C, and so would its child.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
    assert process.stdout.readline() == b"stalled\n"
    assert len(list(tmp_path.glob(".eckart-*"))) == 1
    process.send_signal(number)
    assert process.communicate() == (b"", b"")
    assert process.returncode == 128 + number
    assert [path for path in tmp_path.iterdir() if path.name != "polars"] == [output]
    assert output.read_bytes() == b"old"


@posix
@pytest.mark.parametrize("printing", [["--scores", "-"], ["--json"], []])
def test_a_closed_pipe(printing):
    reading, writing = os.pipe()
    os.close(reading)
    process = start("fit", WINE, "--exclude", "cultivar", *printing, stdout=writing)
    os.close(writing)
    assert process.communicate()[1] == b""
    assert process.returncode == 141


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
@pytest.mark.parametrize("arguments", [["--help"], ["--version"], ["fit", "--help"]])
def test_help_to_a_full_device(arguments):
    with open("/dev/full", "wb") as full:
        process = start(*arguments, stdout=full)
    assert process.communicate()[1] == b"eckart: error: No space left on device\n"
    assert process.returncode == 1


@posix
def test_a_full_temporary_folder_is_named(tmp_path):
    import resource

    process = start(
        *("fit", "-"),
        stdin=subprocess.PIPE,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)),
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1", "TMPDIR": str(tmp_path)},
    )
    error = process.communicate(WINE.read_bytes())[1].decode()
    assert error.startswith(f"eckart: error: {tmp_path}: ")
    assert "a copy of standard input" in error
    assert "TMPDIR" in error
    assert (process.returncode, list(tmp_path.iterdir())) == (1, [])


@posix
@pytest.mark.parametrize("extension", [".csv", ".parquet", ".xlsx", ".npy"])
def test_a_failed_write_keeps_the_old_output(tmp_path, extension):
    import resource

    data, output = tmp_path / "data.npy", tmp_path / f"scores{extension}"
    np.save(data, np.random.default_rng(0).normal(size=(2000, 4)))
    output.write_bytes(b"old")
    process = start(
        *("fit", data, "--scores", output),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000)),
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"},
    )
    printed, error = process.communicate()
    assert (process.returncode, printed, error.count(b"\n")) == (1, b"", 1), error
    # A workbook's rows go to the temporary folder first.
    assert (b"TMPDIR" if extension == ".xlsx" else str(output).encode()) in error
    assert b"too large" in error
    assert sorted(tmp_path.iterdir()) == [data, output]
    assert output.read_bytes() == b"old"

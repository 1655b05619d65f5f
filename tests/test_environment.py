"""Odd places to run in: other processes, late threads, no home, a full disk, closed streams."""

import json
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from functools import partial

import joblib
import numpy as np
import pytest
from numpy.testing import assert_allclose
from running import WINE, run, start
from saved_results import FIELD

import eckart
from eckart.numerics.kernels import runtime
from eckart.system.blas import single_threaded_blas
from eckart.system.threads import map_threads

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX processes")

# Enough for threads and a kernel.
ROWS = np.random.default_rng(0).standard_normal((20_000, 40)) * 0.9 ** np.arange(40)
TRUTH = np.linalg.eigvalsh(np.cov(ROWS.T))[:-4:-1]


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("backend", ["threading", "loky", "multiprocessing"])
def test_fits_under_joblib_after_a_fit_of_our_own(backend):
    eckart.pca(ROWS, 3)
    models = joblib.Parallel(2, backend)(joblib.delayed(eckart.pca)(ROWS, 3) for _ in range(4))
    assert_allclose([model.eigenvalues for model in models], [TRUTH] * 4, rtol=1e-8)


@pytest.mark.parametrize("warm_up", ["", "eckart.pca(rows)"])
def test_a_thread_that_outlives_the_main_one(warm_up):
    script = f"""
import pickle, sys, threading
import eckart
rows = pickle.load(sys.stdin.buffer)
{warm_up}
def fit():
    threading.main_thread().join()
    print(eckart.pca(rows, 3).eigenvalues.tolist())
threading.Thread(target=fit).start()
"""
    command = [sys.executable, "-c", script]
    done = subprocess.run(command, input=pickle.dumps(ROWS), capture_output=True)
    assert done.stdout, done.stderr.decode()
    assert_allclose(json.loads(done.stdout), TRUTH, rtol=1e-8)


@pytest.mark.parametrize("in_kernels", [False, True])
def test_an_interruption_stops_the_other_threads(in_kernels):
    with single_threaded_blas() as threads:
        if threads < 2:
            pytest.skip("needs two cores")
    began, steps = threading.Event(), []

    def step():
        began.set()
        steps.append(time.sleep(0.01))

    def work(item):
        if item == 0:
            began.wait(60)
            raise KeyboardInterrupt
        for _ in range(1000 if in_kernels else 0):
            step()
            runtime.run_kernel("gram.unfold", np.ones((1, 1, 1)), np.ones((1, 1)), 0, 1)
        step()

    with pytest.raises(KeyboardInterrupt):
        map_threads(work, range(2 if in_kernels else 1000 * threads))
    assert len(steps) < 1000


def fill_the_disk():
    import resource

    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))


@posix
@pytest.mark.parametrize(
    "arguments", [("fit", WINE, "--model", "out.npz"), ("eof", "field.nc", "-k", 2, "-o", "out.nc")]
)
def test_a_full_disk_is_one_line_that_names_the_output(arguments, tmp_path):
    FIELD.rename("heat").to_netcdf(tmp_path / "field.nc")
    # Python would keep bytecode that the limit has cut short.
    variables = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}
    process = start(*arguments, cwd=tmp_path, env=variables, preexec_fn=fill_the_disk)
    line = process.communicate()[1].decode().splitlines()[-1]
    assert process.returncode == 1
    assert line.startswith("eckart: error: ")
    assert arguments[-1] in line
    assert os.listdir(tmp_path) == ["field.nc"]


@posix
@pytest.mark.parametrize("closed", [1, 2])
def test_a_command_with_a_standard_stream_closed(closed):
    process = start("fit", WINE, "--json", preexec_fn=partial(os.close, closed))
    output, _ = process.communicate()
    assert process.returncode == 0
    assert closed == 1 or json.loads(output)["n_rows"] == 178


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere, names are always Unicode")
def test_a_workbook_whose_name_is_in_another_encoding(tmp_path):
    path = tmp_path / os.fsdecode("得分.xlsx".encode("gbk"))
    run("fit", WINE, "-k", 2, "--scores", path)
    assert eckart.read_table(path).values.shape == (178, 2)

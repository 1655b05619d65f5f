"""Where kernels come from, and what happens when there are none."""

import os
import subprocess
import sys
import textwrap
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
import pytest

from eckart.numerics.kernels import compiler, runtime, storage
from eckart.numerics.kernels.processor import HAS_AVX2, LEVEL

# A process in which no kernels were installed. The images' family compiles soonest.
UNBUILT = """
import os, sys, time
from pathlib import Path
import numpy as np
from eckart.numerics.kernels import runtime, storage
storage.INSTALLED = Path(os.environ["NUMBA_CACHE_DIR"], "nothing")
family = runtime._families["images"]
def ready(values=1):
    return runtime.has_kernels("images", values)
def wait_until(condition):
    end = time.monotonic() + 300
    while not condition() and time.monotonic() < end:
        time.sleep(0.02)
"""
JOBS = """
import numpy as np, eckart
from scipy import sparse
rng = np.random.default_rng(0)
tall = rng.standard_normal((1500, 130)) * 0.9 ** np.arange(130)
gapped = np.where(rng.random((600, 20)) < 0.1, np.nan, tall[:600, :20])
counts = sparse.random_array((900, 60), density=0.2, rng=rng, format="csr")
for data, missing in (tall, "refuse"), (tall.T, "refuse"), (counts, "refuse"), (gapped, "fit"):
    model = eckart.pca(data, 2, missing=missing, tol=1e-9)
    print(*model.eigenvalues, *model.transform(data)[7])
image = (tall[:64, :64].cumsum(axis=0) * 9).astype(int).astype(np.uint8)
print(np.sum(eckart.decompress(eckart.compress(image))))
"""


def python(*arguments, **variables):
    done = subprocess.run(
        [sys.executable, *arguments], env=os.environ | variables, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done


@pytest.fixture
def unbuilt(tmp_path):
    def run(script, mode="auto", **variables):
        variables = {"NUMBA_CACHE_DIR": str(tmp_path), "ECKART_KERNELS": mode} | variables
        return python("-c", UNBUILT + textwrap.dedent(script), **variables).stdout.split()

    return run


@pytest.fixture(scope="module")
def answers():
    done = python("-c", JOBS, ECKART_KERNELS="wait")
    assert done.stderr == ""
    return np.array(done.stdout.split(), float)


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        ("os.environ['ECKART_KERNELS'] = 'off'; sys.modules['llvmlite'] = None", None),
        ("sys.modules['llvmlite'] = None", "llvmlite"),
        ("import llvmlite.binding as b; del b.create_mcjit_compiler", "create_mcjit_compiler"),
        ("storage.read_code = lambda _: b'memset_pattern99'", "cannot find memset_pattern99"),
        ("storage.read_code = lambda _: None; sys.modules['numba'] = None", "Numba is not"),
        ("storage.read_code = lambda _: None; sys.frozen = True", "no Python interpreter"),
        ("storage.read_code = lambda _: None; sys.path.insert(0, sys.argv[1])", "too new"),
    ],
    ids=["off", "no llvmlite", "new llvmlite", "symbol", "no numba", "frozen", "new numba"],
)
def test_numpy_gives_the_same_answers_with_one_remark(answers, tmp_path, fault, reason):
    (tmp_path / "numba.py").write_text("raise ImportError('too new')", encoding="utf-8")
    script = f"import os, sys; from eckart.numerics.kernels import storage; {fault}{JOBS}"
    done = python("-c", script, str(tmp_path), ECKART_KERNELS="wait")
    np.testing.assert_allclose(np.array(done.stdout.split(), float), answers, rtol=1e-6)
    remarks = done.stderr.splitlines()
    assert [reason in remark for remark in remarks] == ([True] if reason else [])


def test_a_first_job_starts_no_compiler_however_large(unbuilt):
    assert unbuilt("print(ready(10**12), family.compiled)") == ["False", "None"]


def test_repeated_work_gets_kernels_without_waiting_and_later_processes_find_them(
    unbuilt, tmp_path
):
    script = """
        print(ready(10**9), ready())
        wait_until(ready)
        print(ready(), "numba" in sys.modules)
    """
    debugging = {"NUMBA_DISABLE_JIT": "1", "NUMBA_BOUNDSCHECK": "1", "NUMBA_OPT": "0"}
    assert unbuilt(script, **debugging) == ["False", "False", "True", "False"]
    assert unbuilt("print(ready(), family.compiled)") == ["True", "None"]
    (cached,) = tmp_path.rglob("*.kernel")
    cached.write_bytes(cached.read_bytes()[:-100])
    assert unbuilt("print(ready())") == ["False"]


def test_short_processes_get_kernels_once_they_have_lost_enough_between_them(unbuilt):
    script = "print(ready(runtime._WAITING_VALUES // 2))"
    assert [unbuilt(script) for _ in range(3)] == [["False"], ["False"], ["True"]]


def test_an_interrupted_wait_with_nowhere_to_write(unbuilt, tmp_path):
    (tmp_path / "file").touch()
    script = """
        import _thread, signal, threading
        signal.signal(signal.SIGINT, signal.default_int_handler)
        def interrupt():
            wait_until(lambda: family.compiled)
            _thread.interrupt_main()
        threading.Thread(target=interrupt).start()
        try:
            ready()
        except KeyboardInterrupt:
            print("interrupted")
        print(ready())
    """
    printed = unbuilt(script, "wait", NUMBA_CACHE_DIR=str(tmp_path / "file"))
    assert printed == ["interrupted", "True"]


@pytest.mark.parametrize("ending", ["sys.exit()", "os._exit(0)"])
def test_the_compiler_ends_with_its_parent(unbuilt, tmp_path, ending):
    # The compiler inherits its parent's path. This makes it say who it is, and then never finish.
    stall = f"""
        import gc, os, pathlib, time
        def stall():
            pathlib.Path({str(tmp_path)!r}, f"{{os.getpid()}}.pid").touch()
            time.sleep(900)
        gc.disable = stall
    """
    (tmp_path / "sitecustomize.py").write_text(textwrap.dedent(stall), encoding="utf-8")
    script = f"""
        sys.path.insert(0, {str(tmp_path)!r})
        ready(10**9), ready()
        wait_until(lambda: list(Path(sys.path[0]).glob("*.pid")))
        {ending}
    """
    unbuilt(script)
    (child,) = (int(file.stem) for file in tmp_path.glob("*.pid"))
    with suppress(psutil.NoSuchProcess):
        end = time.monotonic() + 120
        while psutil.Process(child).status() != psutil.STATUS_ZOMBIE:
            assert time.monotonic() < end
            time.sleep(0.02)


def test_building_installs_each_level_and_removes_stale_files(tmp_path, monkeypatch, capsys):
    def compile_family(family, level):
        if family == "gaps":
            raise RuntimeError("no room")
        return f"{family} {level}".encode()

    monkeypatch.setattr(compiler, "compile_family", compile_family)
    monkeypatch.setattr(storage, "INSTALLED", tmp_path)
    monkeypatch.setattr(storage, "cache_folders", list)
    (tmp_path / "old.kernel").touch()
    assert sorted(compiler.build()) == sorted(tmp_path.iterdir())
    assert storage.read_code(storage.file_name("gram", LEVEL)) == f"gram {LEVEL}".encode()
    assert "no room" in capsys.readouterr().err
    assert compiler.build("none") == list(tmp_path.iterdir()) == []
    with pytest.raises(ValueError, match="sse9"):
        compiler.build("sse9")


def test_a_change_in_any_kernel_source_renews_the_cache(tmp_path, monkeypatch):
    names = set()
    for text in "a = 1", "a = 2":
        (tmp_path / text / "deep").mkdir(parents=True)
        (tmp_path / text / "deep" / "helpers.py").write_text(text, encoding="utf-8")
        monkeypatch.setattr(storage, "_SOURCES", tmp_path / text)
        names.add(storage.file_name("gram", LEVEL))
    assert len(names) == 2


def test_without_a_home_no_code_is_cached_in_the_working_folder(monkeypatch):
    monkeypatch.delenv("NUMBA_CACHE_DIR", raising=False)
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    monkeypatch.setattr(os.path, "expanduser", lambda path: path)
    assert all(folder.is_absolute() for folder in storage.cache_folders())


def test_types_that_a_kernel_was_not_exported_for_are_refused():
    with pytest.raises(TypeError, match="f4:3 f8:2"):
        runtime.run_kernel("gram.unfold", np.ones((1, 1, 1), np.float32), np.ones((1, 1)))


def test_a_small_job_loads_no_compiler():
    script = """
import sys
import numpy as np
from eckart.numerics.gram import cross_products
cross_products(np.ones((2000, 64)), np.zeros(64), "float64")
print({"numba", "llvmlite", "scipy"} & set(sys.modules))
"""
    assert python("-c", script).stdout.strip() == "set()"


def test_aligned_zeros():
    for size in range(1, 20):
        array = runtime.aligned_zeros((size, 3), np.float32)
        assert array.ctypes.data % 64 == 0
        assert np.array_equal(array, np.zeros((size, 3)))


@pytest.mark.skipif(not HAS_AVX2, reason="this processor cannot run AVX2")
@pytest.mark.parametrize(("name", "features"), [("haswell", "+avx,+avx2,+fma"), ("generic", "")])
def test_kernels_compiled_for_older_processors(name, features):
    chosen = "kernel and (ragged or every_type or with_vectors) or random_shapes or limits"
    here = Path(__file__).parent
    python(
        *("-m", "pytest", "-p", "no:cacheprovider"),
        *(str(here / "test_gram.py"), str(here / "test_sparse_products.py")),
        *(
            "-k",
            chosen,
        ),
        NUMBA_CPU_NAME=name,
        NUMBA_CPU_FEATURES=features,
    )

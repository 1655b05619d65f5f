import os
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from eckart.system import blas
from eckart.system.blas import single_threaded_blas
from eckart.system.threads import Pool, map_blocks, map_ranges, map_threads


def blas_threads():
    return {found["num_threads"] for found in threadpool_info() if found["user_api"] == "blas"}


@pytest.fixture
def two_threads():
    with threadpool_limits(2, "blas"):
        with single_threaded_blas() as allowed:
            if allowed < 2 or not blas_threads():
                pytest.skip("needs two cores and a BLAS whose threads can be set")
        yield


def test_results_keep_their_order():
    assert map_threads(lambda item: item**2, range(11)) == [item**2 for item in range(11)]
    assert map_blocks(lambda block: block, 7, 3) == [slice(0, 3), slice(3, 6), slice(6, 7)]


@pytest.mark.parametrize(("length", "width"), [(0, 5), (1, 10**7), (3, 10**6), (100_001, 9)])
def test_ranges_cover_each_row_once(length, width):
    spans = map_ranges(lambda span: range(length)[span], length, width)
    assert [row for span in spans for row in span] == list(range(length))


def meeting():
    """A job that gives its thread's identity, once a second thread is running it too."""
    barrier = threading.Barrier(2)

    def meet(_):
        barrier.wait(60)
        return threading.get_ident()

    return meet


def test_the_caller_does_a_share_that_no_worker_is_free_for(two_threads):
    started, released = threading.Barrier(3), threading.Event()

    def occupy(_):
        started.wait(60)
        released.wait(60)

    other = threading.Thread(target=map_threads, args=[occupy, range(2)])
    other.start()
    started.wait(60)
    try:
        assert map_threads(abs, [-1, -2]) == [1, 2]
        assert other.is_alive()
    finally:
        released.set()
        other.join()


def test_only_large_jobs_leave_the_calling_thread(two_threads):
    assert map_ranges(lambda _: threading.get_ident(), 100, 4) == [threading.get_ident()]
    assert len(set(map_ranges(meeting(), 10**6, 4))) == 2


def test_the_callers_limit_is_heeded():
    with threadpool_limits(1, "blas"):
        assert len(map_ranges(lambda span: span, 10**6, 4)) == 1


def test_blas_has_one_thread_inside_and_the_callers_after(two_threads):
    assert map_threads(lambda _: blas_threads(), range(2)) == [{1}, {1}]
    assert blas_threads() == {2}


@pytest.mark.parametrize("failing", [0, 1])
def test_an_error_is_raised_once_the_other_threads_are_done(two_threads, failing):
    done, both_began = [], threading.Barrier(2)

    def work(item):
        both_began.wait(60)
        if item == failing:
            raise KeyError(item)
        time.sleep(0.02)
        done.append(item)

    with pytest.raises(KeyError):
        map_threads(work, range(2))
    assert done == [1 - failing]
    assert blas_threads() == {2}


def test_numpys_error_state_reaches_each_thread(two_threads):
    with np.errstate(over="raise"):
        assert map_threads(lambda _: np.geterr()["over"], range(2)) == ["raise", "raise"]


def test_nested_work_stays_in_its_thread(two_threads):
    def outer(_):
        return set(map_threads(lambda _: threading.get_ident(), range(4))) == {
            threading.get_ident()
        }

    assert all(map_threads(outer, range(4)))


def test_several_callers_at_once(two_threads):
    def call(base):
        return map_threads(lambda item: time.sleep(0.001) or base + item, range(4))

    with ThreadPoolExecutor(6) as callers:
        results = list(callers.map(call, range(30)))
    assert results == [list(range(base, base + 4)) for base in range(30)]
    assert blas_threads() == {2}


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_has_threads_and_the_callers_limits(two_threads):
    import multiprocessing

    def child():
        assert blas_threads() == {2}
        assert len(set(map_threads(meeting(), range(2)))) == 2

    map_threads(abs, range(2))
    process = multiprocessing.get_context("fork").Process(target=child, daemon=True)
    with single_threaded_blas():
        process.start()
    process.join(120)
    assert process.exitcode == 0


def test_python_still_says_shutdown_when_it_refuses_work():
    """`Pool` tells this refusal from other errors by its words."""
    pool = Pool(1)
    pool._executor.shutdown()
    with pytest.raises(RuntimeError, match="shutdown"):
        pool._executor.submit(abs, -1)
    assert pool.submit(threading.get_ident).result() == threading.get_ident()


def test_the_limit_comes_back_when_the_last_holder_is_not_the_first(two_threads):
    first, second = single_threaded_blas(), single_threaded_blas()
    with ThreadPoolExecutor(1) as other:
        first.__enter__()
        other.submit(second.__enter__).result()
        first.__exit__()
        assert other.submit(blas_threads).result() == {1}
        other.submit(second.__exit__).result()
        assert blas_threads() == {2}
        with threadpool_limits(1, "blas"):
            assert blas_threads() == {1}


def test_a_worker_can_hold_blas_while_the_caller_has_a_limit_of_its_own(two_threads):
    def held():
        with single_threaded_blas():
            return blas_threads()

    with ThreadPoolExecutor(1) as other:
        assert other.submit(held).result() == {1}
    assert blas_threads() == {2}


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_forks_among_overlapping_holds(two_threads):
    import multiprocessing

    def come_and_go():
        while not done.is_set():
            with single_threaded_blas():
                time.sleep(1e-4)

    def child():
        assert map_threads(lambda _: blas_threads(), range(2)) == [{1}, {1}]
        assert blas_threads() == {2}

    done, fork = threading.Event(), multiprocessing.get_context("fork")
    with ThreadPoolExecutor(3) as others:
        for _ in range(3):
            others.submit(come_and_go)
        try:
            for _ in range(5):
                process = fork.Process(target=child, daemon=True)
                process.start()
                process.join(120)
                assert process.exitcode == 0
        finally:
            done.set()


class LikeMKL(threading.local):
    """A thread's own limit, where 0 follows the process's. Setting it gives the old one."""

    internal_api, own = "mkl", 0

    def get_num_threads(self):
        return self.own or 2

    def set_num_threads(self, count):
        before, self.own = self.own, count
        return before


def test_a_library_with_a_limit_for_each_thread(two_threads, monkeypatch):
    library = LikeMKL()
    monkeypatch.setattr(blas, "_blas_libraries", lambda _: [library])
    with single_threaded_blas():
        meet = meeting()
        seen = map_threads(lambda item: (meet(item), library.own), range(2))
    assert len(dict(seen)) == 2
    assert set(dict(seen).values()) == {1}
    assert library.own == 0
    library.own = 1
    with single_threaded_blas() as allowed:
        assert allowed == 1


@pytest.mark.parametrize("variable", ["OMP_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"])
@pytest.mark.parametrize(("setting", "limit"), [("1", 1), ("1,4", 1), ("0", 999), ("many", 999)])
def test_a_library_that_cannot_be_asked(monkeypatch, variable, setting, limit):
    monkeypatch.setattr(blas, "_blas_libraries", lambda _: [])
    monkeypatch.setattr(os, "environ", {variable: setting})
    with single_threaded_blas() as allowed:
        assert allowed == min(limit, blas._cores())


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells a thread its core")
def test_no_thread_stays_barred_from_a_core(two_threads):
    allowed = os.sched_getaffinity(0)
    meet = meeting()
    seen = map_threads(lambda item: meet(item) and os.sched_getaffinity(0), range(2))
    assert seen == [allowed, allowed]

"""The API from several threads, and in forked processes."""

import multiprocessing
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from pipeline import api

DIGITS = []


def work(seed):
    images, labels = DIGITS[0]
    settings = {"seed": seed, "model.hidden": [200], "train.epochs": 1, "train.batch_size": 64}
    network = api.train(images, labels, settings=settings, quiet=True)
    return network.weights[0].tobytes(), api.predict(network, images).tolist()


@pytest.fixture
def expected(mnist, monkeypatch):
    monkeypatch.setattr("numba.config.NUMBA_NUM_THREADS", 2)
    DIGITS[:] = [mnist.take(slice(600))]
    return list(map(work, range(4)))


def test_several_threads_get_the_results_of_one_and_leave_none_running(expected):
    before = threading.active_count()
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(4))) == expected
    assert threading.active_count() <= before


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="no fork here")
def test_forked_processes_get_the_results_of_their_parent(expected):
    with multiprocessing.get_context("fork").Pool(2) as pool:
        assert pool.map_async(work, range(4)).get(120) == expected

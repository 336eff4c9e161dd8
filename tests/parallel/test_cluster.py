"""Real worker processes, on this machine's loopback interface."""

import os
import signal
import socket

import pytest
from distributed import Client, LocalCluster
from sklearn.linear_model import Ridge
from sklearn.naive_bayes import GaussianNB

import gpucurve
from gpucurve.cli import main
from gpucurve.parallel import cluster
from tests.same import assert_same_dataset, assert_same_study


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **options) as workers, Client(workers) as client:
        yield client


def test_a_study_equals_the_local_one_and_uses_every_worker(client, pilot):
    options = {"classifiers": ["svm-linear,svm-rbf,c45", GaussianNB()], "permutations": 2}
    before = client.run(lambda dask_worker: dask_worker.state.executed_count)

    got = gpucurve.run(pilot, scheduler=client, **options)

    assert_same_study(got, gpucurve.run(pilot, **options))
    after = client.run(lambda dask_worker: dask_worker.state.executed_count)
    assert all(after[worker] > before[worker] + 2 for worker in before)


def test_auto_takes_gpus_only_if_each_worker_has_its_own(client, monkeypatch):
    def choose_gpu(dask_worker):
        os.environ["CUDA_VISIBLE_DEVICES"] = f"{dask_worker.name},7"

    monkeypatch.setattr(cluster.Cluster, "call", lambda *_: True)  # the libraries are installed
    with cluster.connect(client) as workers:
        assert workers.threads_a_gpu() is None
        client.run(choose_gpu)
        assert workers.threads_a_gpu() == 1
    client.run(lambda: os.environ.pop("CUDA_VISIBLE_DEVICES"))


def test_the_data_reaches_each_worker_once(client, pilot):
    def transfers(dask_worker):
        return dask_worker.state.transfer_incoming_count_total

    before = sum(client.run(transfers).values())

    gpucurve.run(pilot, scheduler=client, rows_per_patient=1, repeats=2000)

    assert sum(client.run(transfers).values()) - before <= 2  # the plan's inputs, and the job


def test_extraction_equals_the_local_one_from_any_folder(client, manifest, tmp_path, monkeypatch):
    monkeypatch.chdir(manifest.parent)
    cohort, address = tmp_path / "cohort.h5", client.scheduler.address

    assert (
        main(f"extract manifest.csv --unit region -o {cohort} --scheduler {address}".split()) == 0
    )

    assert_same_dataset(gpucurve.load(cohort), gpucurve.extract(manifest, "region"))


def test_a_workers_refusal_is_an_input_error(client, pilot):
    with pytest.raises(gpucurve.InputError, match="is a regressor"):
        gpucurve.run(pilot, classifiers=Ridge(), scheduler=client)


def test_a_killed_worker_changes_nothing(client, pilot):
    victims = [next(iter(client.run(os.getpid).values()))]

    def kill_midway(stage, done, total):
        if victims and stage == "Training" and done > total / 4:
            os.kill(victims.pop(), signal.SIGKILL)

    got = gpucurve.run(pilot, scheduler=client, progress=kill_midway)

    assert not victims
    assert_same_study(got, gpucurve.run(pilot))


def test_a_scheduler_that_does_not_answer_is_named(pilot, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.3)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"

        with pytest.raises(gpucurve.InputError, match=f"No Dask scheduler answers at '{address}'"):
            gpucurve.run(pilot, scheduler=address)


def test_losing_the_cluster_is_a_message(pilot):
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=1, threads_per_worker=1, **options) as doomed:

        def close_midway(stage, done, total):
            if done:
                doomed.close()

        with pytest.raises(ConnectionError, match="cluster was lost"):
            gpucurve.run(
                pilot, scheduler=doomed.scheduler_address, repeats=500, progress=close_midway
            )

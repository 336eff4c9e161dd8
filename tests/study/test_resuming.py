"""Interrupted work goes on where it stopped, and ends as if nothing had happened."""

import random
import re
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import gpucurve
from gpucurve.features.dense.extractor import GridExtractor
from gpucurve.io.store import checkpoint
from gpucurve.study.folder import WRITTEN_FILE
from tests.same import assert_same_dataset, assert_same_study

UNFINISHED = ".gpucurve-unfinished"
posix = pytest.mark.skipif(sys.platform == "win32", reason="sends signals")


@pytest.fixture(autouse=True)
def _save_at_every_step(monkeypatch):
    monkeypatch.setattr(checkpoint, "SECONDS_APART", 0)
    monkeypatch.setattr(checkpoint, "SAVING_SHARE", 1e9)


def start(*arguments, setup=""):
    """Start the real command, saving so often that a kill is likely to strike in a write."""
    # A shell starts its background jobs with Ctrl-C ignored, and their children inherit that.
    code = (
        "from gpucurve.io.store import checkpoint;"
        "checkpoint.SECONDS_APART, checkpoint.SAVING_SHARE = 0, 1e9;"
        "import signal; signal.signal(signal.SIGINT, signal.default_int_handler);"
        f"{setup}from gpucurve.cli import launch; launch()"
    )
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    return subprocess.Popen([sys.executable, "-c", code, *map(str, arguments)], **pipes)


def wait_for_a_save(process, folder):
    def dates():
        return {(it.name, it.stat().st_mtime_ns) for it in folder.glob(checkpoint.FILES)}

    before = dates()
    while dates() <= before:
        assert process.poll() is None, process.stdout.read()
        time.sleep(0.005)


def interrupt_at(share, stage="Training"):
    def progress(*report):
        if report[0] == stage and report[-2] >= share * report[-1]:
            raise KeyboardInterrupt

    return progress


@posix
def test_a_study_survives_kills_at_random_moments(pilot, tmp_path):
    moments, command = (
        random.Random(0),
        ("run", pilot, "-o", tmp_path, "--repeats=150", "--workers=1"),
    )
    for kill in (signal.SIGKILL, signal.SIGINT, signal.SIGKILL, signal.SIGKILL):
        with start(*command) as process:
            wait_for_a_save(process, tmp_path / UNFINISHED)
            time.sleep(moments.uniform(0, 0.1))
            process.send_signal(kill)
            assert process.wait() == (130 if kill == signal.SIGINT else -kill)

    with start(*command) as last:
        assert re.search(r"resuming from [1-9]", last.stdout.read())

    assert_same_study(gpucurve.load(tmp_path), gpucurve.run(pilot, repeats=150))
    assert [it.name for it in tmp_path.glob(".*")] == [WRITTEN_FILE]  # the hashes of its files


@posix
def test_extraction_survives_kills(manifest, tmp_path):
    cohort = tmp_path / "cohort.h5"
    command = "extract", manifest, "-o", cohort, "--workers", 1
    for _ in range(2):
        with start(*command) as process:
            wait_for_a_save(process, tmp_path / ".cohort.h5-unfinished")
            process.kill()
    assert not cohort.exists()

    counting = (
        "from gpucurve.features.dense.extractor import GridExtractor as e;"
        "measure = e.measure_case;"
        "e.measure_case = lambda *it: (print('measuring'), measure(*it))[1];"
    )
    with start(*command, setup=counting) as last:
        assert 0 < last.stdout.read().count("measuring") <= 18

    assert_same_dataset(gpucurve.load(cohort), gpucurve.extract(manifest))
    assert [it.name for it in tmp_path.iterdir()] == ["cohort.h5"]


@posix
def test_ctrl_c_does_not_wait_for_a_task(pilot):
    never_ending = (
        "import time; from gpucurve.engines.batch_runner import BatchRunner;"
        "BatchRunner.run = lambda *_: (print('stuck', flush=True), time.sleep(3600));"
    )
    with start("run", pilot, setup=never_ending) as process:
        next(line for line in process.stdout if "stuck" in line)
        process.send_signal(signal.SIGINT)
        try:
            assert process.wait(timeout=60) == 130
        finally:
            process.kill()


@posix
@pytest.mark.parametrize(("command", "most_bytes"), [("run", 9e3), ("run", 9e4), ("extract", 5e5)])
def test_a_full_disk_is_a_message_and_loses_nothing(pilot, manifest, tmp_path, command, most_bytes):
    source, output = (pilot, tmp_path) if command == "run" else (manifest, tmp_path / "cohort.h5")
    expected = gpucurve.run(pilot) if command == "run" else gpucurve.extract(manifest)
    limit = f"import resource; resource.setrlimit(resource.RLIMIT_FSIZE, [{int(most_bytes)}] * 2);"

    with start(command, source, "-o", output, setup=limit) as full:
        message = full.stdout.read()
    with start(command, source, "-o", output) as again:
        again.stdout.read()

    assert (full.returncode, again.returncode) == (2, 0), message
    assert message.rstrip().endswith("run the same command to go on.")
    assert "Traceback" not in message
    (assert_same_study if command == "run" else assert_same_dataset)(
        gpucurve.load(output), expected
    )


@posix
def test_a_disk_that_fills_while_rows_are_streamed_is_a_message(manifest, tmp_path):
    setup = (
        "from gpucurve.io.store import row_file; row_file.MOST_HELD_BYTES = 0;"
        "checkpoint.SECONDS_APART = 1e9;"
        "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, [500_000] * 2);"
    )

    with start("extract", manifest, "-o", tmp_path / "cohort.h5", setup=setup) as full:
        message = full.stdout.read()

    remedy = "Make room, and run the same command to go on."
    assert message.strip() == f"gpucurve: {tmp_path}: File too large. {remedy}"
    assert (full.returncode, [*tmp_path.iterdir()]) == (2, [])


def test_ctrl_c_waits_until_hdf5_has_closed_and_is_not_lost(tmp_path):
    before, steps = signal.signal(signal.SIGINT, signal.default_int_handler), []

    def write():
        with checkpoint.CHECKPOINT.writing(tmp_path / "file.h5"):
            signal.raise_signal(signal.SIGINT)
            steps.append("went on")

    with pytest.raises(KeyboardInterrupt):
        write()

    assert signal.signal(signal.SIGINT, before) is signal.default_int_handler
    assert (steps, [*tmp_path.iterdir()]) == (["went on"], [])


def test_only_the_unfinished_part_is_run_again(pilot, tmp_path):
    with pytest.raises(KeyboardInterrupt):
        gpucurve.run(pilot, output=tmp_path, progress=interrupt_at(0.6))
    shares = []

    got = gpucurve.run(
        pilot, output=tmp_path, at=50, progress=lambda _, done, total: shares.append(done / total)
    )

    assert 0.6 <= shares[0] < 0.7
    assert_same_study(got, gpucurve.run(pilot, at=50))


@pytest.mark.parametrize("change", [{"seed": 1}, {"exclude": "a"}, {"classifiers": "knn:k=5"}])
def test_saved_work_is_for_the_same_data_and_settings_alone(pilot, tmp_path, change):
    options = {"classifiers": "knn", "permutations": 1}
    with pytest.raises(KeyboardInterrupt):
        gpucurve.run(pilot, output=tmp_path, progress=interrupt_at(0.5), **options)

    with pytest.raises(gpucurve.InputError, match="holds another study"):
        gpucurve.run(pilot, output=tmp_path, **options | change)
    got = gpucurve.run(pilot, output=tmp_path, overwrite=True, **options | change)

    assert_same_study(got, gpucurve.run(pilot, **options | change))


def test_estimators_that_print_alike_share_no_work(pilot, tmp_path, monkeypatch):
    monkeypatch.setattr(LogisticRegression, "__repr__", lambda _: "LogisticRegression(...)")
    options, strong = {"repeats": 2, "permutations": 0}, LogisticRegression(alpha=1e4)
    with pytest.raises(KeyboardInterrupt):
        gpucurve.run(
            pilot,
            classifiers=LogisticRegression(),
            output=tmp_path,
            progress=interrupt_at(0.5),
            **options,
        )

    with pytest.raises(gpucurve.InputError, match="holds another study"):
        gpucurve.run(pilot, classifiers=strong, output=tmp_path, **options)


def test_an_estimator_whose_code_was_edited_starts_afresh(pilot, tmp_path):
    def study(change, **options):
        model = make_pipeline(FunctionTransformer(lambda X: change(X)), LogisticRegression())
        return gpucurve.run(pilot, classifiers=model, repeats=2, permutations=0, **options)

    with pytest.raises(KeyboardInterrupt):
        study(abs, output=tmp_path, progress=interrupt_at(0.5))

    assert_same_study(study(np.tanh, output=tmp_path), study(np.tanh))


def test_a_case_is_measured_again_only_if_it_changed(manifest, tmp_path, monkeypatch):
    cohort, measured, measure = tmp_path / "cohort.h5", [], GridExtractor.measure_case
    with pytest.raises(KeyboardInterrupt):
        gpucurve.extract(manifest, "region", cohort, progress=interrupt_at(0.8, "Measuring images"))
    next(manifest.parent.glob("images/*02_mask.png")).touch()
    monkeypatch.setattr(
        GridExtractor,
        "measure_case",
        lambda *it: (measured.append(it[1] + 1), measure(*it))[1],
    )

    got = gpucurve.extract(manifest, "region", cohort)

    assert sorted(measured) == [2, 16, 17, 18, 19, 20]
    assert_same_dataset(got, gpucurve.extract(manifest, "region"))


def test_a_damaged_checkpoint_is_worked_out_again(pilot, tmp_path):
    with pytest.raises(KeyboardInterrupt):
        gpucurve.run(pilot, output=tmp_path, repeats=5, progress=interrupt_at(0.5))
    for path in (tmp_path / UNFINISHED).iterdir():
        path.write_bytes(path.read_bytes()[:3000])

    assert_same_study(
        gpucurve.run(pilot, output=tmp_path, repeats=5), gpucurve.run(pilot, repeats=5)
    )

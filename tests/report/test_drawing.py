import os
import subprocess
import sys

import pytest

from gpucurve.cli import main

FIGURES = ("curves.png", "measures.png", "significance.png", "embedding.png")
STUDY = ("--repeats=2", "--permutations=2", "--workers=2")
# The command line, with a server that is killed as soon as it has started.
WITHOUT_SERVER = """
import os, signal
from multiprocessing import forkserver
from gpucurve import cli
start = forkserver.ensure_running
def start_and_kill():
    start()
    os.kill(forkserver._forkserver._forkserver_pid, signal.SIGKILL)
forkserver.ensure_running = forkserver._forkserver.ensure_running = start_and_kill
cli.launch()
"""


@pytest.fixture(scope="module")
def drawn_here(tmp_path_factory):
    folder = tmp_path_factory.mktemp("drawn_here")
    rows = (f"{'ab'[i % 2]},{i % 2 + i % 7},{i % 5},{i % 11},{i * i % 13}\n" for i in range(30))
    (folder / "pilot.csv").write_text("label,w,x,y,z\n" + "".join(rows))
    assert main(["run", str(folder / "pilot.csv"), "-o", str(folder / "study"), *STUDY]) == 0
    return folder


@pytest.mark.skipif(os.name != "posix", reason="needs a system that can fork")
@pytest.mark.parametrize(
    "script",
    ["from gpucurve import cli; cli.launch()", WITHOUT_SERVER],
    ids=["a server", "a killed server"],
)
def test_the_command_line_draws_the_figures_that_a_program_does(script, drawn_here, tmp_path):
    (tmp_path / "random.py").write_text("open('imported', 'w')")
    command = [sys.executable, "-P", "-c", script, "run", drawn_here / "pilot.csv", "-o", "study"]

    ran = subprocess.run([*command, *STUDY], cwd=tmp_path, capture_output=True, text=True)

    assert (ran.returncode, ran.stderr) == (0, "")
    assert not (tmp_path / "imported").exists()
    for name in FIGURES:
        assert (tmp_path / "study" / name).read_bytes() == (
            drawn_here / "study" / name
        ).read_bytes()

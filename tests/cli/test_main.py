import subprocess
import sys
from types import SimpleNamespace

import pytest

import gpucurve
from gpucurve import cli
from gpucurve.cli.progress import staged_progress_bar


@pytest.mark.parametrize(
    ("error", "status", "message"),
    [
        (gpucurve.InputError("a.csv has no rows."), 2, "a.csv has no rows."),
        (FileNotFoundError(2, "No such file", "a.csv"), 2, "a.csv: No such file."),
        (KeyboardInterrupt(), 130, "interrupted."),
    ],
)
@pytest.mark.parametrize("step", ["add_arguments", "main"])
def test_a_failure_is_one_line_and_a_status(step, error, status, message, monkeypatch, capsys):
    def fail(arguments):
        raise error

    command = SimpleNamespace(**{"add_arguments": lambda parser: None, step: fail})
    monkeypatch.setitem(sys.modules, "gpucurve.cli.fail", command)
    monkeypatch.setattr(cli, "COMMANDS", {"fail": ""})

    assert cli.main(["fail"]) == status
    assert capsys.readouterr() == ("", f"gpucurve: {message}\n")


def test_the_parser_is_built_without_importing_numpy():
    command = [sys.executable, "-X", "importtime", "-m", "gpucurve", "--version"]

    result = subprocess.run(command, capture_output=True, text=True, check=True)

    assert result.stdout.strip() == f"gpucurve {gpucurve.__version__}"
    assert "numpy" not in result.stderr


@pytest.mark.parametrize("terminal", [True, False])
def test_progress_is_drawn_only_on_a_terminals_standard_error(terminal, monkeypatch, capsys):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr("rich.console.Console.is_terminal", terminal)

    with staged_progress_bar() as report:
        report("Fitting", 1, 4)

    out, err = capsys.readouterr()
    assert (out, "25%" in err, bool(err)) == ("", terminal, terminal)


def test_a_study_of_a_table_imports_neither_pandas_nor_scikit_learn(pilot, tmp_path):
    command = ["run", str(pilot), "-o", str(tmp_path), "--repeats=2", "--permutations=2"]
    code = f"import sys, gpucurve.cli; gpucurve.cli.main({command}); print(*sys.modules)"

    ran = subprocess.run([sys.executable, "-c", code], check=True, capture_output=True, text=True)

    assert {"matplotlib", "pandas", "sklearn"} & {*ran.stdout.split()} == {"matplotlib"}

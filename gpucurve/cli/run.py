"""``gpucurve run``: from a pilot to a forecast."""

import argparse
import json
import sys
from pathlib import Path
from typing import Any

from gpucurve.classifiers import DEFAULT_CLASSIFIERS
from gpucurve.cli.extract import IMAGE_OPTIONS, add_image_options

# Each keyword of `gpucurve.run`, which holds the defaults: its type, placeholder and help.
STUDY_OPTIONS: dict[str, tuple[type, str, str]] = {
    "classifiers": (
        str,
        "LIST",
        f"default: {DEFAULT_CLASSIFIERS}; also tree, forest, all, knn:k=7",
    ),
    "protocol": (str, "resampled|paper", "default: resampled"),
    "sizes": (str, "LIST", "numbers of training patients (default: six across the pilot)"),
    "repeats": (int, "T1", "subsets of each size (default: 50)"),
    "permutations": (int, "T2", "random labellings of each subset (default: 50)"),
    "metric": (str, "balanced_error|error", "default: balanced_error, or error for the paper"),
    "rows_per_patient": (int, "N", "the most training rows from each patient (default: 50)"),
    "at": (int, "N", "the number of patients to forecast for (default: 200)"),
    "target_error": (float, "E", "also say how many patients reach this error, such as 0.1"),
    "engine": (str, "auto|cpu|cuda|sklearn|cuml", "default: auto"),
    "workers": (int, "N", "default: every usable core"),
    "scheduler": (str, "ADDRESS", "work on a Dask cluster, such as tcp://node1:8786"),
    "seed": (int, "N", "default: 0"),
}
COLUMN_OPTIONS: dict[str, tuple[type, str, str]] = {
    "label": (str, "COLUMN", "the classes (default: label)"),
    "labels": (Path, "TABLE", "a second table that has the label, matched by patient"),
    "patient": (str, "COLUMN", "the patients, or none if each row is one (default: found by name)"),
    "patient_pattern": (str, "REGEX", "cuts the patient out of a longer ID"),
    "columns": (str, "LIST", "the features of a table to use; * and ? match names"),
    "exclude": (str, "LIST", "the columns of a table to leave out"),
}


def add_parser(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    parser = commands.add_parser(
        "run",
        help="forecast each classifier's error from a pilot",
        description="Measure learning curves on a pilot, and forecast the error on more patients.",
        epilog="Example: gpucurve run pilot.csv --label grade --at 300 -o study",
    )
    add_study_arguments(parser)


def add_study_arguments(parser: argparse.ArgumentParser, without: tuple[str, ...] = ()) -> None:
    parser.add_argument("input", type=Path, help="a feature table, a manifest or a cohort .h5")
    parser.add_argument("-o", "--output", type=Path, metavar="DIR", help="where to save the study")
    parser.add_argument("--overwrite", action="store_true", help="replace another study in DIR")
    parser.add_argument("--json", action="store_true", help="print the summary alone, as JSON")
    for title, options in (("study", STUDY_OPTIONS), ("columns", COLUMN_OPTIONS)):
        group = parser.add_argument_group(title)
        for name, (kind, metavar, text) in options.items():
            if name not in without:
                flag = f"--{name.replace('_', '-')}"
                group.add_argument(flag, type=kind, metavar=metavar, help=text)
    add_image_options(parser)


def study_keywords(arguments: argparse.Namespace) -> dict[str, Any]:
    """Return the options that were given, as keywords of `gpucurve.run`."""
    names = ["output", "overwrite", *STUDY_OPTIONS, *COLUMN_OPTIONS, *IMAGE_OPTIONS]
    return {name: value for name in names if (value := vars(arguments).get(name)) is not None}


def main(arguments: argparse.Namespace) -> None:
    from gpucurve.cli.progress import staged_progress_bar
    from gpucurve.report.terminal import print_study
    from gpucurve.running import run

    with staged_progress_bar(sys.stderr if arguments.json else None) as bar:
        study = run(arguments.input, progress=bar, announce=bar.say, **study_keywords(arguments))
    if arguments.json:
        print(json.dumps(study.summary(), indent=2))
        return
    print_study(study.summary(), with_data=False)
    if arguments.output:
        print(f"\nThe report is {arguments.output / 'report.html'}")

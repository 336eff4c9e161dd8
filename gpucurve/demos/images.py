"""The whole path from image files to a report, on a synthetic cohort."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from gpucurve.api.extract import extract
from gpucurve.api.run import run
from gpucurve.data.notes import Note, NoteKind
from gpucurve.demos.phantoms import PHANTOMS, write_cohort_files
from gpucurve.options.checks import whole_number
from gpucurve.study.study import Study

NOTE = "These images are synthetic phantoms, and say nothing about any real disease."


def phantom_study(kind: str, seed: int, output: Path, **options: Any) -> Study:
    """Leave a cohort and its manifest in `output`, and study it with the `options` of `run`."""
    phantom, seed = PHANTOMS[kind], whole_number("seed", seed, least=0)
    dataset = extract(write_cohort_files(phantom, output, seed), phantom.unit, seed=seed)
    settings = {**dataset.settings, "synthetic": True}
    labelled = replace(
        dataset, notes=(Note(NOTE, NoteKind.SYNTHETIC), *dataset.notes), settings=settings
    )
    return run(labelled, seed=seed, output=output, **options)

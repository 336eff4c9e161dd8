"""A whole study of a synthetic cohort, from its image files to the report."""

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
    """Write a cohort and its manifest to `output`, and study it with the `options` of `run`."""
    phantom, seed = PHANTOMS[kind], whole_number("seed", seed, least=0)
    dataset = extract(write_cohort_files(phantom, output, seed), phantom.unit, seed=seed)
    settings = {**dataset.settings, "synthetic": True}
    labelled = replace(
        dataset, notes=(Note.public(NOTE, NoteKind.SYNTHETIC), *dataset.notes), settings=settings
    )
    return run(labelled, seed=seed, output=output, **options)

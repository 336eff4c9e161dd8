"""What holds for every message and note on the input."""

import ast
import re
from pathlib import Path

import numpy as np
import pandas as pd

import gpucurve
from gpucurve.data.notes import NoteKind
from tests.image_files import left_part, noise

PACKAGE = Path(gpucurve.__file__).parent


def test_no_message_outside_the_command_line_names_a_flag():
    flagged = []
    for path in set(PACKAGE.rglob("*.py")) - set(PACKAGE.glob("cli/*.py")):
        nodes = list(ast.walk(ast.parse(path.read_text("utf-8"))))
        docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
        texts = (it.value for it in nodes if isinstance(it, ast.Constant) and it not in docstrings)
        flagged += [text for text in texts if re.search(r"(^|\s)--[a-z]", str(text))]

    assert flagged == []


def test_the_notes_on_a_table_have_kinds():
    frame = pd.DataFrame(np.random.default_rng(0).random((12, 2)), columns=["a", "b"])
    frame = frame.assign(label=["low", "High", "high"] * 4, comment="x", constant=1.5)

    notes = gpucurve.embed(frame).dataset.notes

    assert [note.kind for note in notes] == [
        NoteKind.LABELS,
        NoteKind.PATIENTS,
        NoteKind.LEFT_OUT,
        NoteKind.CONSTANT_FEATURES,
    ]


def test_the_notes_on_images_have_kinds(cohort):
    mask = left_part((40, 70), 65) - left_part((40, 70), 30)
    cohort.add(noise(40, 70), mask=mask).add(noise(40, 70, seed=1), mask=0 * mask)

    notes = cohort.extract("region").notes

    assert [note.kind for note in notes] == [NoteKind.PATIENTS, NoteKind.MASKS, NoteKind.LEFT_OUT]

"""Tell the user how many pixels gave no row, and why. `sampling.label_cells` counts them."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from gpucurve.data.notes import Note, NoteKind
from gpucurve.errors import InputError, keyword
from gpucurve.features.case.rows import CaseRows
from gpucurve.features.case.survey import Survey
from gpucurve.features.naming import note_naming
from gpucurve.features.recipe import Recipe

MOST_LOST = 0.2


def check_background_loss(
    manifest: Path, surveys: Sequence[Survey], counts: Sequence[Counter[str]], background: str
) -> None:
    """Stop if many of the labelled pixels were taken for air or glass."""
    without_roi = (own for survey, own in zip(surveys, counts, strict=True) if not survey.roi)
    total = sum(without_roi, Counter[str]())
    if total["marked background"] > MOST_LOST * total["marked"]:
        raise InputError(
            f"{manifest}: {total['marked background'] / total['marked']:.0%} of the labelled "
            f"pixels look like {background}. To keep them, give {keyword('background', 'none')} "
            f"or add a 'roi' column. To leave them out, give {keyword('background', background)}."
        )


def why_no_rows(survey: Survey, counts: Counter[str], recipe: Recipe) -> str:
    """Return the last of the tests in `sampling.label_cells` that any of a case's cells failed."""
    side = recipe.cell_px
    nothing = f"no region of {side} x {side} pixels is mostly" if side > 1 else "no pixel is"
    if recipe.has_lesions:
        is_marked = survey.mask and survey.mask.marks
        return f"{nothing} inside their lesions" if is_marked else "their masks mark no lesion"
    if counts["unannotated"]:
        return f"{nothing} annotated"
    if counts["uncovered"]:
        return "their masks cover none of their tissue"
    if counts["unmeasured"]:
        return "their images have no value in their tissue"
    if not counts["background"]:
        return "their images are smaller than a region"
    return (
        f"{nothing} inside the roi" if survey.roi else f"their images look like {recipe.background}"
    )


def lost_marks_notes(
    surveys: Sequence[Survey], measured: Sequence[CaseRows], recipe: Recipe
) -> Iterator[Note]:
    """Count the patients who have rows, but whose marks gave none."""
    if not recipe.has_background:
        return
    pairs = [(survey.case.patient, rows) for survey, rows in zip(surveys, measured, strict=True)]
    used = {patient for patient, rows in pairs if len(rows.labels)}
    lost = {patient for patient, rows in pairs if rows.pixel_counts["marked"]} & used
    lost -= {patient for patient, rows in pairs if rows.labels.any()}
    if lost:
        why = "lie wholly in what was left out"
        if recipe.cell_px > 1:
            why = "fill at most half of any region that was kept. A lower `region_size` may help"
        yield note_naming(
            f"Only unmarked tissue is left of {{}}, whose marks {why}.",
            sorted(lost),
            "patient",
            NoteKind.LEFT_OUT,
        )


def left_out_notes(
    surveys: Sequence[Survey], counts: Sequence[Counter[str]], background: str
) -> Iterator[Note]:
    """Yield a note for each reason, on all the pixels and then on the labelled ones."""
    total = sum(counts, Counter[str]())

    def amount(part: str, whole: str) -> str:
        return f"{total[part]:,} ({100 * total[part] / total[whole]:.3g}%)"

    outside = sorted(
        {"as outside the roi" if survey.roi else f"as {background}" for survey in surveys},
        reverse=True,
    )
    reasons = {
        "background": " or ".join(outside),
        "unmeasured": "because an image has no value there",
        "uncovered": "because the mask does not cover them",
        "unannotated": "as not annotated, or in regions that mostly are not",
    }
    for reason, why in reasons.items():
        if total[reason]:
            text = f"Of all pixels, {amount(reason, 'all')} were left out {why}."
            yield Note.public(text, NoteKind.LEFT_OUT)
        if total[marked := f"marked {reason}"]:
            losses = [own[marked] / max(own["marked"], 1) for own in counts]
            worst = int(np.argmax(losses))
            text = f"Of the labelled pixels, {amount(marked, 'marked')} were left out {why}."
            yield Note(
                f"{text} The case that lost the largest share is {surveys[worst].case.name!r} "
                f"({100 * losses[worst]:.3g}%).",
                NoteKind.LEFT_OUT,
                f"{text} No case lost more than {100 * losses[worst]:.3g}%.",
            )
    if total["marked edge"]:
        yield Note.public(
            f"Of the labelled pixels, {amount('marked edge', 'marked')} were left out because they "
            "lie beyond an image's last whole region.",
            NoteKind.LEFT_OUT,
        )

"""Tell the user how many pixels gave no row, and why. `sampling.label_cells` counts them."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from gpucurve.data.notes import Note, NoteKind
from gpucurve.errors import InputError, keyword
from gpucurve.features.case.survey import Survey


def check_background_loss(
    manifest: Path, surveys: Sequence[Survey], counts: Sequence[Counter[str]], background: str
) -> None:
    """Stop if most of the labelled pixels were taken for air or glass."""
    without_roi = (own for survey, own in zip(surveys, counts, strict=True) if not survey.roi)
    total = sum(without_roi, Counter[str]())
    if 2 * total["marked background"] > total["marked"]:
        raise InputError(
            f"{manifest}: {total['marked background'] / total['marked']:.0%} of the labelled "
            f"pixels look like {background}. To keep them, give {keyword('background', 'none')} "
            f"or add a 'roi' column. To leave them out, give {keyword('background', background)}."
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
    }
    for reason, why in reasons.items():
        if total[reason]:
            text = f"Of all pixels, {amount(reason, 'all')} were left out {why}."
            yield Note(text, NoteKind.LEFT_OUT)
        if total[marked := f"marked {reason}"]:
            losses = [own[marked] / max(own["marked"], 1) for own in counts]
            worst = int(np.argmax(losses))
            yield Note(
                f"Of the labelled pixels, {amount(marked, 'marked')} were left out {why}. The case "
                f"that lost the largest share is {surveys[worst].case.name!r} "
                f"({100 * losses[worst]:.3g}%).",
                NoteKind.LEFT_OUT,
            )
    if total["marked edge"]:
        yield Note(
            f"Of the labelled pixels, {amount('marked edge', 'marked')} were left out because they "
            "lie beyond an image's last whole region.",
            NoteKind.LEFT_OUT,
        )

"""`gpucurve.draft_manifest`: list the images, masks and patients of a folder."""

import os
from pathlib import Path
from typing import Any

from gpucurve.api.options import DRAFT_MANIFEST
from gpucurve.data.notes import Note
from gpucurve.io.manifest.drafting import write_draft
from gpucurve.io.manifest.options import DraftOptions
from gpucurve.options.fields import Keywords, takes


@takes(*DRAFT_MANIFEST)
def draft_manifest(
    folder: str | os.PathLike[str], output: str | os.PathLike[str], **options: Any
) -> list[Note]:
    """Write a manifest of the images in a folder.

    Parameters
    ----------
    folder : path
        It may have the subfolders ``images`` and ``masks``, masks named like ``x_mask.png``, one
        subfolder for each patient or for each class, or nnU-Net's layout.
    output : path
        A CSV file that does not exist yet.

    Returns
    -------
    list of str
        A sentence on what was found, followed by notes on what to check in the manifest.
    """
    drafting = Keywords(options, DRAFT_MANIFEST).read(DraftOptions)
    return write_draft(Path(folder), Path(output), drafting)

"""How often `predict` flags an image as unlike the training cohort, when it is and when it is not.

    python -m benchmarks.unfamiliar DATA [N_TRAINING_PATIENTS]

Each model is trained on 80 patients, or as many as are given, and is shown one image of each of up
to 100 others. The flag does not depend on the features or the classifier, so those are quick ones.
"""

import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import SimpleITK as sitk
import skimage.color
import skimage.data
from PIL import Image
from scipy.ndimage import gaussian_filter

import gpucurve

MOST_TESTED, MOST_CHANGED = 100, 30
QUICK = {"per": "row", "features": "intensity", "rows_per_class": 25, "workers": 1}


def cases_of(folder):
    cases = pd.read_csv(folder / "manifest.csv")
    paths = {name: f"{folder}/" + cases[name] for name in ("image", "mask") if name in cases}
    return cases[["patient"] if "mask" in paths else ["patient", "label"]].assign(**paths)


def pictures(paths, mode, size=None):
    opened = (Image.open(path).convert(mode) for path in paths[:MOST_CHANGED])
    return [np.asarray(it.resize((size, size)) if size else it) for it in opened]


def restained(picture, stains):
    """Show the eosin of a picture as the second of some other `stains`."""
    amounts = skimage.color.rgb2hed(picture) * (1, 1, 0)
    return skimage.util.img_as_ubyte(skimage.color.combine_stains(amounts, stains))


def changed_volume(path, change):
    stored = sitk.ReadImage(path, sitk.sitkFloat32)
    changed = sitk.GetImageFromArray(np.float32(change(sitk.GetArrayFromImage(stored))))
    changed.CopyInformation(stored)
    return changed


def unlike_mri(paths, data):
    own, ultrasound = pictures(paths, "RGB"), cases_of(data / "breast_usg").image
    yield "Breast ultrasound", pictures(ultrasound, "RGB", 256)
    yield "Pre-contrast and FLAIR exchanged", [it[..., [1, 0, 2]] for it in own]
    yield "FLAIR and post-contrast exchanged", [it[..., [0, 2, 1]] for it in own]
    yield "Enlarged twice", [it[64:192, 64:192].repeat(2, 0).repeat(2, 1) for it in own]
    yield "Blurred by 3 pixels", [gaussian_filter(it, (3, 3, 0)) for it in own]


def unlike_ultrasound(paths, data):
    slices = pictures(cases_of(data / "tcga_lgg").image[::5], "RGB")
    yield "Brain MRI", [it[..., 1] for it in slices]
    yield "Histology in grey", pictures(cases_of(data / "ebhi_seg").image[::9], "L")


def unlike_histology(paths, data):
    own, brown = pictures(paths, "RGB"), skimage.data.immunohistochemistry()
    corners = [(y, x) for y in (0, 144, 288) for x in (0, 144, 288)]
    yield "Real immunohistochemistry", [brown[y : y + 224, x : x + 224] for y, x in corners]
    yield "Eosin redrawn as DAB", [restained(it, skimage.color.rgb_from_hdx) for it in own]
    yield "Red and blue exchanged", [it[..., ::-1] for it in own]
    other = "ebhi_seg" if "brca_m2c" in paths[0] else "brca_m2c"
    yield f"The H&E of `{other}`", pictures(cases_of(data / other).image, "RGB")


def unlike_volumes(paths, data):
    changes = {
        "Contrast inverted": lambda it: it.max() - it,
        "Blurred by 2 voxels": lambda it: gaussian_filter(it, 2),
        "Scaled and shifted like CT": lambda it: 2000 * it / it.max() - 1000,
    }
    for name, change in changes.items():
        yield name, [changed_volume(path, change) for path in paths[:MOST_CHANGED]]


UNLIKE = {
    "tcga_lgg": unlike_mri,
    "breast_usg": unlike_ultrasound,
    "ebhi_seg": unlike_histology,
    "msd_hippocampus": unlike_volumes,
    "brca_m2c": unlike_histology,
}


def is_flagged(model, image):
    try:
        return gpucurve.probability_map(model, image, workers=1).is_far_from_training
    except gpucurve.InputError:  # It is refused outright.
        return True


def main(data, n_training=80):
    print("| Trained on | Shown | Flagged or refused |\n| --- | --- | ---: |")
    for name, unlike in UNLIKE.items():
        cases = cases_of(data / name)
        patients = cases.patient.unique()
        # Those of tcga_lgg are the test patients of `benchmarks.maps`.
        n_held = min(len(patients) - 80, MOST_TESTED)
        held = np.random.default_rng(0).choice(patients, n_held, replace=False)
        others = np.random.default_rng(0).permutation(np.setdiff1d(patients, held))
        training = cases[cases.patient.isin(others[:n_training])]
        cohort = gpucurve.extract(training, **QUICK)
        model = gpucurve.train(cohort, classifier="logistic:C=1", workers=1)
        tested = cases[cases.patient.isin(held)].groupby("patient").sample(1, random_state=0)
        paths = tested.image.tolist()
        for shown, images in [("Its other patients", paths), *unlike(paths, data)]:
            n_flagged = sum(is_flagged(model, image) for image in images)
            print(f"| `{name}` | {shown} | {n_flagged} of {len(images)} |", flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore", gpucurve.UnfamiliarInputWarning)
    main(Path(sys.argv[1]).resolve(), *map(int, sys.argv[2:]))

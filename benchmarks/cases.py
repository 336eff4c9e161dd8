"""Errors on held-out patients for whole pictures, lesions and an encoder's regions.

    python -m benchmarks.cases DATA CACHE [COHORT ...]

Each figure is what `gpucurve.run` measures at that number of training patients. The cohorts are
extracted into CACHE once. Those with an encoder need the extra of that name.
"""

import sys
from pathlib import Path

import gpucurve

DINO = {"encoder": "facebook/dinov2-small"}
RESNET = {"encoder": "microsoft/resnet-50"}
PICTURES = {"label": "label", "masks": "none", "positive": ["Adenocarcinoma", "High-grade IN"]}
# Each cohort's folder, the options that extract it, and its numbers of training patients.
COHORTS = {
    "ebhi_tiles": ("ebhi_seg", {**PICTURES, "unit": "region", "per": "row"}, (20, 60, 120)),
    "ebhi_pictures": ("ebhi_seg", PICTURES, (20, 60, 120)),
    "ebhi_pictures_by_region": ("ebhi_seg", {**PICTURES, "unit": "region"}, (20, 60, 120)),
    "ebhi_pictures_dino": ("ebhi_seg", PICTURES | DINO, (20, 60, 120)),
    "ebhi_pictures_resnet": ("ebhi_seg", PICTURES | RESNET, (20, 60, 120)),
    "ebhi_regions_dino": ("ebhi_seg", DINO, (20, 60, 120)),
    "breast_lesions": ("breast_usg", {"label": "label"}, (20, 120, 200)),
}


def cohort(name, data, cache):
    folder, options, _ = COHORTS[name]
    if not (path := cache / f"{name}.h5").exists():
        gpucurve.extract(data / folder / "manifest.csv", output=path, workers=1, **options)
    return gpucurve.load(path)


def main(data, cache, names):
    print("| Cohort | Classifier | Patients | Balanced error | AUC |")
    print("| --- | --- | ---: | ---: | ---: |")
    for name in names or COHORTS:
        dataset = cohort(name, data, cache)
        repeats = 100 if dataset.coordinates is None else 10
        classifiers = "svm-rbf,logistic" + (",lasso" if dataset.coordinates is None else "")
        options = {"sizes": COHORTS[name][2], "repeats": repeats, "classifiers": classifiers}
        study = gpucurve.run(dataset, permutations=0, workers=1, **options)
        for _, it in study.to_frame().iterrows():
            cells = name, it.classifier, it["size"], f"{it.mean_error:.1%}", f"{it.auc:.3f}"
            print("|", " | ".join(map(str, cells)), "|", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:])

"""Score the detection of nuclei, and time it and the graph features.

    python benchmarks/nuclei.py DATA          print the tables
    python benchmarks/nuclei.py DATA --fit    fit gpucurve/features/nuclei/blobs.json again

DATA holds the folders brca_m2c and monuseg, each with its manifest.csv. Every other patient of
brca_m2c, in order of ID, is for fitting, and the rest are only ever scored.
"""

import argparse
import json
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image
from scipy import sparse
from scipy.sparse.csgraph import maximum_bipartite_matching
from scipy.spatial import KDTree
from skimage.color import rgb2hed
from skimage.feature import blob_log
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier
from threadpoolctl import threadpool_limits

import gpucurve
from gpucurve.features.nuclei import blobs
from gpucurve.io.images.formats.outlines import read_outlines

TOLERANCE_MICRONS = 3  # 6 pixels at 20x.
CENTRE_MICRONS = 2.25  # Pixels this near a marked centre are the positives of the fit.
LYMPHOCYTE = 1
PIXELS_PER_PICTURE = 4000


def breast(data, *, for_fitting):
    """Return each picture of one half of the patients, with its rows of x, y and class."""
    folder = data / "brca_m2c"
    cases = pd.read_csv(folder / "manifest.csv")
    cases = cases[cases.patient.isin(sorted(set(cases.patient))[::2]) == for_fitting]
    return [
        (Image.open(folder / image), pd.read_csv(folder / points)[["x", "y", "class"]].to_numpy())
        for image, points in zip(cases.image, cases.points, strict=True)
    ]


def monuseg(data):
    folder = data / "monuseg"
    for case in pd.read_csv(folder / "manifest.csv").itertuples():
        areas = [it.area for it in read_outlines(folder / case.mask) if not it.area.is_empty]
        yield Image.open(folder / case.image), np.array([it.centroid.coords[0] for it in areas])


def scores(found, marked, tolerance):
    """Return precision, recall and F1 over all pictures. A mark matches one find at most."""
    n_matched = 0
    for finds, marks in zip(found, marked, strict=True):
        near = KDTree(finds).sparse_distance_matrix(KDTree(marks), tolerance, output_type="ndarray")
        pairs = sparse.csr_array((near["v"] + 1, (near["i"], near["j"])), (len(finds), len(marks)))
        n_matched += np.count_nonzero(maximum_bipartite_matching(pairs) >= 0)
    n_found, n_marked = sum(map(len, found)), sum(map(len, marked))
    return n_matched / max(n_found, 1), n_matched / n_marked, 2 * n_matched / (n_found + n_marked)


def measures_of(picture, microns=1.0, density=1.0):
    """Measure a 20x picture as the detector would, were it resized or stained more or less."""
    size = [round(side / 2 / microns) for side in picture.size]
    colours = np.asarray(picture.resize(size, Image.Resampling.BOX), np.float32) / 255
    colours **= np.float32(density)
    return blobs.blob_measures(np.moveaxis(colours, 2, 0)), np.divide(picture.size, size)


def perceptron(rows, labels, n_hidden, n_epochs, penalty):
    """Fit on standardised rows, and fold the standardising into the first layer."""
    mean, spread = rows.mean(axis=0), rows.std(axis=0)
    model = MLPClassifier((n_hidden,), alpha=penalty, batch_size=500, random_state=0)
    model.set_params(warm_start=True)
    for rate in (0.01, 0.001):
        model.set_params(learning_rate_init=rate, max_iter=n_epochs)
        model.fit((rows - mean) / spread, labels)
    first = model.coefs_[0] / spread[:, np.newaxis]
    biases = [model.intercepts_[0] - mean @ first, model.intercepts_[1]]
    return {"weights": [first, model.coefs_[1]], "biases": biases}


def fit(cases):
    """Return both scorers, each with the threshold that has the best F1 on these cases."""
    random, rows, labels = np.random.default_rng(0), [], []
    for picture, marks in cases:
        varied = random.uniform(0.85, 1.2), random.uniform(0.6, 1.3) * random.uniform(0.9, 1.1, 3)
        for measures, zoom in (measures_of(picture), measures_of(picture, *varied)):
            pixels = random.integers(measures.shape[:2], size=(PIXELS_PER_PICTURE, 2))
            distances, _ = KDTree(marks[:, :2]).query((pixels[:, ::-1] + 0.5) * zoom - 0.5)
            rows.append(measures[*pixels.T])
            labels.append(distances <= 2 * CENTRE_MICRONS)
    nuclei = perceptron(np.vstack(rows), np.concatenate(labels), 32, 6, 1e-3)

    found, described = [], []
    for picture, _ in cases:
        measures, zoom = measures_of(picture)
        scorer = blobs.Scorer(**nuclei, threshold=0.1)
        peaks, offsets = blobs.find_peaks(measures, scorer)
        found.append((peaks + offsets + 0.5)[:, ::-1] * zoom - 0.5)
        described.append((measures[*peaks.T], blobs.centre_map(measures, scorer)[*peaks.T]))
    marked = [marks[:, :2] for _, marks in cases]
    nuclei["threshold"] = best_threshold(found, [height for _, height in described], marked)

    kept = [height > nuclei["threshold"] for _, height in described]
    found = [finds[chosen] for finds, chosen in zip(found, kept, strict=True)]
    rows = [measures[chosen] for (measures, _), chosen in zip(described, kept, strict=True)]
    marked = [marks[marks[:, 2] == LYMPHOCYTE, :2] for _, marks in cases]
    distances = [KDTree(marks).query(it)[0] for marks, it in zip(marked, found, strict=True)]
    labels = np.concatenate(distances) <= 2 * TOLERANCE_MICRONS
    lymphocytes = perceptron(np.vstack(rows), labels, 8, 40, 0.1)
    chances = map(blobs.Scorer(**lymphocytes, threshold=0).probability, rows)
    lymphocytes["threshold"] = best_threshold(found, list(chances), marked)
    return {"nuclei": nuclei, "lymphocytes": lymphocytes}


def best_threshold(found, heights, marked):
    def f1(threshold):
        kept = [finds[height > threshold] for finds, height in zip(found, heights, strict=True)]
        return scores(kept, marked, 2 * TOLERANCE_MICRONS)[2]

    best = max(np.arange(12, 61, 3) / 100, key=f1)
    print(f"threshold {best}: F1 {f1(best):.3f} on the fitting half")
    return best


def laplacian(picture, microns):
    """scikit-image's own blob detector, at the size and threshold that suit the fitting half."""
    sigma = 2.875 / microns
    haematoxylin = rgb2hed(picture)[..., 0].astype(np.float32)
    return blob_log(haematoxylin, sigma, sigma, 1, threshold=0.013)[:, 1::-1]


def lymphocytes_in(picture, microns):
    return gpucurve.detect_nuclei(picture, microns, lymphocytes=True)


def report(data):
    held_out, kumar = breast(data, for_fitting=False), list(monuseg(data))
    everything = [(picture, marks[:, :2]) for picture, marks in held_out]
    immune = [(picture, marks[marks[:, 2] == LYMPHOCYTE, :2]) for picture, marks in held_out]
    print("| Pictures | Detector | Marked | Precision | Recall | F1 | Seconds a mm² |")
    print("| --- | --- | --- | --- | --- | --- | --- |")
    for title, cases, microns, name, detect in (
        ("BRCA-M2C, held out", everything, 0.5, "`detect_nuclei`", gpucurve.detect_nuclei),
        ("BRCA-M2C, held out", everything, 0.5, "`blob_log`", laplacian),
        ("The same, lymphocytes", immune, 0.5, "`lymphocytes=True`", lymphocytes_in),
        ("MoNuSeg", kumar, 0.25, "`detect_nuclei`", gpucurve.detect_nuclei),
        ("MoNuSeg", kumar, 0.25, "`blob_log`", laplacian),
    ):
        pictures, marked = [np.asarray(it) for it, _ in cases], [it for _, it in cases]
        start = time.process_time()
        found = [detect(picture, microns) for picture in pictures]
        area = sum(picture[..., 0].size for picture in pictures) * (microns / 1000) ** 2
        pace = (time.process_time() - start) / area
        figures = " | ".join(
            f"{it:.3f}" for it in scores(found, marked, TOLERANCE_MICRONS / microns)
        )
        print(f"| {title} | {name} | {sum(map(len, marked)):,} | {figures} | {pace:.1f} |")

    print("\n| Points | Seconds for the 50 features |\n| --- | --- |")
    for n_points in (1000, 10_000, 100_000):
        # As dense as a tumour: one nucleus in 200 square microns.
        points = np.random.default_rng(0).uniform(0, (200 * n_points) ** 0.5, (n_points, 2))
        start = time.process_time()
        gpucurve.graph_features(points)
        print(f"| {n_points:,} | {time.process_time() - start:.2f} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--fit", action="store_true")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", ConvergenceWarning)
    with threadpool_limits(1):
        if not arguments.fit:
            report(arguments.data)
            return
        scorers = fit(breast(arguments.data, for_fitting=True))
        text = json.dumps(scorers, default=lambda array: array.astype(float).round(5).tolist())
        blobs.WEIGHTS.write_text(text + "\n")


if __name__ == "__main__":
    main()

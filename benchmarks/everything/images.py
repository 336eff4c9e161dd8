"""Extraction, texture, maps and nuclei, beside scikit-image and mahotas."""

from functools import partial

import mahotas
import numpy as np
import pandas as pd
import skimage.data
from PIL import Image
from skimage.color import rgb2hed
from skimage.feature import blob_log, multiscale_basic_features

import gpucurve
from benchmarks.everything.fits import libraries
from benchmarks.everything.studies import FLAGS, ONE_CORE
from benchmarks.everything.timing import Case, Part, equal
from benchmarks.maps import dice, fit_peer, map_with_peer
from gpucurve.demos.phantoms import PHANTOMS, write_cohort_files


def haralick(image, size, stride):
    corners = range(0, len(image) - size + 1, stride)
    windows = (image[y : y + size, x : x + size] // 8 for y in corners for x in corners)
    return np.array([mahotas.features.haralick(it).mean(axis=0)[1] for it in windows])


def basic_features(manifest, side):
    """Return scikit-image's features of each case's pixels, or their means over regions."""
    for image in pd.read_csv(manifest).image:
        picture = np.asarray(Image.open(manifest.parent / image))
        planes = multiscale_basic_features(picture, channel_axis=-1, workers=1)
        planes.reshape(len(picture) // side, side, -1, side, planes.shape[-1]).mean(axis=(1, 3))
    return planes.shape[-1]


def widths(dataset, theirs):
    return f"{len(dataset.feature_names)} / {theirs} features"


def texture_cases():
    image = skimage.data.gravel()[:510, :510]
    yield Case(
        "`region_texture`, 510 x 510",
        lambda: gpucurve.region_texture(image)[..., 1].ravel(),
        peers={"mahotas": partial(haralick, image, 30, 30)},
        check=equal,
    )
    yield Case(
        "`pixel_texture`, 510 x 510",
        lambda: gpucurve.pixel_texture(image)[2:22, 2:22, 1].ravel(),
        peers={"mahotas": Part(partial(haralick, image[:24, :24], 5, 1), image.size / 400)},
        check=equal,
    )


def map_cases(folder, manifest):
    cases = pd.read_csv(manifest).assign(
        **{it: lambda t, it=it: f"{folder}/" + t[it] for it in ("image", "mask")}
    )
    cases[:-1].to_csv(training := folder / "training.csv", index=False)
    model = gpucurve.train(training, output=folder / "pixels.h5", overwrite=True)
    peers = {who: fit_peer(cases[:-1], library) for who, library in libraries().items()}
    picture, mask = (np.asarray(Image.open(cases[it].iloc[-1])) for it in ("image", "mask"))
    for n_tiles in (1, 3):
        Image.fromarray(np.tile(picture, (n_tiles, n_tiles, 1))).save(path := folder / "new.png")
        truth = np.tile(mask, (n_tiles, n_tiles)) > 0
        yield Case(
            f"`predict`, {len(truth)} x {len(truth)} pixels",
            lambda path=path: gpucurve.probability_map(model, path, **ONE_CORE).classes[0] > 0,
            ("predict", folder / "pixels.h5", path, "-o", folder / "maps", *FLAGS),
            {
                f"scikit-image and {who}": partial(map_with_peer, it, path)
                for who, it in peers.items()
            },
            lambda *maps, truth=truth: "Dice {:.2f} / {:.2f}".format(
                *(dice(it, truth) for it in maps)
            ),
        )


def nuclei_cases(manifest):
    picture = np.tile(Image.open(manifest.parent / pd.read_csv(manifest).image[0]), (4, 4, 1))

    def laplacian():
        return blob_log(rgb2hed(picture)[..., 0].astype(np.float32), 5.75, 5.75, 1, threshold=0.013)

    yield Case(
        "`detect_nuclei`, 1,200 x 1,200",
        partial(gpucurve.detect_nuclei, picture, 0.5),
        peers={"scikit-image": laplacian},
        check=lambda ours, theirs: f"{len(ours):,} / {len(theirs):,} found",
    )
    for n_points in (1000, 100_000):
        points = np.random.default_rng(0).uniform(0, 20 * n_points**0.5, (n_points, 2))
        yield Case(
            f"`graph_features`, {n_points:,} points", partial(gpucurve.graph_features, points)
        )


def cases(folder, short):
    yield from texture_cases()
    manifest = write_cohort_files(PHANTOMS["histology"], folder := folder / "slides", seed=7)
    for unit, side in [("region", 30), ("pixel", 1)][: 1 if short else None]:
        yield Case(
            f"`extract`, {unit}s of 20 pictures",
            partial(gpucurve.extract, manifest, unit, **ONE_CORE),
            ("extract", manifest, "--unit", unit, "-o", folder / "cohort.h5", *FLAGS[:-1]),
            {"scikit-image": partial(basic_features, manifest, side)},
            widths,
        )
    if not short:
        yield from map_cases(folder, manifest)
        yield from nuclei_cases(manifest)

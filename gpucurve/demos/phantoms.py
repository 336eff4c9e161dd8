"""Small synthetic cohorts, as image files with a manifest. They imitate no real disease."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from gpucurve.errors import InputError
from gpucurve.io.store.atomic import replacing
from gpucurve.io.store.destinations import claim_files

MANIFEST = "manifest.csv"
N_PATIENTS = 20


class Phantom(NamedTuple):
    """A kind of synthetic case. `make` returns one array for each of `columns` of the manifest."""

    unit: str
    columns: tuple[str, ...]
    suffix: str
    make: Callable[[np.random.Generator], tuple[np.ndarray, ...]]
    save: Callable[[np.ndarray, Path], None]


def write_cohort_files(phantom: Phantom, folder: Path, seed: int) -> Path:
    """Write the images and their manifest, and return its path. An edited manifest is refused."""
    patients = [f"synthetic-{seed}-{number:02}" for number in range(1, N_PATIENTS + 1)]
    names = [[f"{it}_{column}{phantom.suffix}" for column in phantom.columns] for it in patients]
    rows = (
        [it, *(f"images/{name}" for name in own)] for it, own in zip(patients, names, strict=True)
    )
    text = "".join(",".join(row) + "\n" for row in [["patient", *phantom.columns], *rows])
    manifest = folder / MANIFEST
    if manifest.exists() and manifest.read_bytes() != text.encode():
        raise InputError(
            f"{manifest} is not this demo's, and would be replaced. Choose another `output` folder."
        )
    claim_files(folder / "images", (name for own in names for name in own), manifest.exists())
    with replacing(manifest) as draft:
        draft.write_bytes(text.encode())
    for number, own in enumerate(names):
        for name, array in zip(
            own, phantom.make(np.random.default_rng([seed, number])), strict=True
        ):
            phantom.save(array, folder / "images" / name)
    return manifest


def _smooth_noise(rng: np.random.Generator, shape: tuple[int, ...], sigma: object) -> np.ndarray:
    noise = ndimage.gaussian_filter(rng.normal(size=shape), sigma)
    return noise / noise.std()


def _scan(rng: np.random.Generator) -> tuple[np.ndarray, ...]:
    """An organ with a lesion that is brighter on T2 and darker on ADC, by varying amounts."""
    shape = (10, 64, 64)
    z, y, x = np.indices(shape) - np.reshape([4.5, 31.5, 31.5], (3, 1, 1, 1))
    organ = (z / 9) ** 2 + (y / 28) ** 2 + (x / 24) ** 2 < 1
    (down, across), radius = rng.uniform(-9, 9, 2), rng.uniform(6, 11)
    distance = np.sqrt((3 * z) ** 2 + (y - down) ** 2 + (x - across) ** 2)
    lesion = organ & (distance + 1.5 * _smooth_noise(rng, shape, (1, 3, 3)) < radius)
    sequences = []
    for contrast in (rng.uniform(10, 40), -rng.uniform(5, 35)):
        tissue = 100 + 11 * _smooth_noise(rng, shape, (1, 4, 4)) + contrast * lesion
        measured = rng.uniform(2, 9) * organ * (tissue + rng.normal(0, 9, shape))
        sequences.append(measured.astype(np.int16))
    return *sequences, lesion.astype(np.uint8)


def _save_volume(array: np.ndarray, path: Path) -> None:
    import SimpleITK as sitk

    image = sitk.GetImageFromArray(array)
    image.SetSpacing((1.0, 1.0, 3.0))
    sitk.WriteImage(image, path)


def _section(rng: np.random.Generator) -> tuple[np.ndarray, ...]:
    """Pink tissue on glass, with a part where the nuclei are more crowded."""
    shape = (300, 300)
    y, x = np.indices(shape) - 149.5
    tissue = np.hypot(y, x) + 8 * _smooth_noise(rng, shape, 14) < 160
    field = _smooth_noise(rng, shape, 35)
    tumour = tissue & (field > np.quantile(field[tissue], 0.6))
    density = rng.uniform(0.003, 0.006) * np.where(tumour, rng.uniform(1.8, 3.2), 1)
    nuclei = ndimage.distance_transform_edt(rng.random(shape) > density) < rng.uniform(2, 3.2)
    haematoxylin = rng.uniform(0.5, 0.9) * ndimage.gaussian_filter(1.0 * nuclei, 0.8) + 0.04
    eosin = rng.uniform(0.2, 0.35) * (1 + 0.25 * _smooth_noise(rng, shape, 2))
    absorbed = np.dstack([haematoxylin, eosin]) @ [[0.65, 0.70, 0.29], [0.07, 0.99, 0.11]]
    light = 245 * 10 ** -(absorbed * tissue[..., None]) + rng.normal(0, 2, (*shape, 3))
    return light.clip(0, 255).astype(np.uint8), 255 * tumour.astype(np.uint8)


def _save_picture(array: np.ndarray, path: Path) -> None:
    from PIL import Image

    Image.fromarray(array).save(path, compress_level=1)


PHANTOMS = {
    "mri": Phantom("pixel", ("image_t2", "image_adc", "mask"), ".nii.gz", _scan, _save_volume),
    "histology": Phantom("region", ("image", "mask"), ".png", _section, _save_picture),
}

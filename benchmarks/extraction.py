"""Time whole ``gpucurve extract`` commands, start-up and reading included, with their peak memory.

    python benchmarks/extraction.py cohorts DATA_FOLDER
    python benchmarks/extraction.py slide|volume SCRATCH_FOLDER

The slide and the volume are generated in the scratch folder, unless they are there already.
"""

import argparse
import itertools
import json
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import imagecodecs
import numpy as np
import SimpleITK as sitk
import skimage.data
import tifffile

SLIDE_SIDE, TILE = 40_000, 256
VOLUME_SHAPE = 300, 512, 512
COHORTS = {"tcga_lgg": "pixel", "msd_hippocampus": "pixel", "ebhi_seg": "region"}


def make_slide(manifest):
    """Write an Aperio JPEG pyramid: a disc of tissue on glass, with an outline in its middle."""
    tissue = skimage.data.immunohistochemistry()[:TILE, :TILE]
    inside, outside = (
        imagecodecs.jpeg_encode(it, 75) for it in (tissue, np.full_like(tissue, 240))
    )
    with tifffile.TiffWriter(manifest.with_suffix(".svs"), bigtiff=True) as file:
        for side in (SLIDE_SIDE // shrink for shrink in (1, 4, 16)):
            centres = np.arange(0, side, TILE) + (TILE - side) / 2
            places = itertools.product(centres, repeat=2)
            file.write(
                (inside if np.hypot(y, x) < 0.45 * side else outside for y, x in places),
                shape=(side, side, 3),
                dtype="uint8",
                tile=(TILE, TILE),
                compression="jpeg",
                photometric="ycbcr",
                description="Aperio Image Library|MPP = 0.5",
                metadata=None,
            )
    angles = np.linspace(0, 2 * np.pi, 2000)
    radii = SLIDE_SIDE * (0.2 + 0.03 * np.sin(15 * angles))
    ring = SLIDE_SIDE / 2 + np.transpose([radii * np.cos(angles), radii * np.sin(angles)])
    outline = {"geometry": {"type": "Polygon", "coordinates": [ring.tolist()]}}
    manifest.with_suffix(".geojson").write_text(json.dumps([outline]))
    manifest.write_text("image,mask\nslide.svs,slide.geojson\n")


def make_volume(manifest):
    """Write a noisy cylinder in air, with a ball marked in it."""
    z, y, x = (axis - axis.mean() for axis in np.ogrid[tuple(map(slice, VOLUME_SHAPE))])
    image = np.random.default_rng(0).integers(0, 50, VOLUME_SHAPE, dtype=np.int16)
    image += np.int16(1000) * (np.hypot(y, x) < 230)
    mask = y**2 + x**2 < 40**2 - z**2
    for name, values in {"volume": image, "ball": mask.view(np.uint8)}.items():
        sitk.WriteImage(sitk.GetImageFromArray(values), manifest.with_name(f"{name}.nii.gz"))
    manifest.write_text("image,mask\nvolume.nii.gz,ball.nii.gz\n")


def run(manifest, unit, workers):
    """Return a command's seconds on the clock and of CPU time, and its peak memory."""
    with tempfile.TemporaryDirectory() as folder:
        command = [Path(sys.executable).with_name("gpucurve"), "extract", manifest, "--unit", unit]
        command += ["-o", Path(folder, "cohort.h5"), "--workers", str(workers), "--engine", "cpu"]
        start = time.perf_counter()
        with subprocess.Popen(command, stdout=sys.stderr) as process:
            _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
    assert status == 0
    peak_gib = usage.ru_maxrss / (2**30 if sys.platform == "darwin" else 2**20)
    return f"{seconds:.1f} | {usage.ru_utime + usage.ru_stime:.1f} | {peak_gib:.2f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("what", choices=["cohorts", "slide", "volume"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--workers", type=int, nargs="+", default=[1, 2])
    arguments = parser.parse_args()
    what, folder = arguments.what, arguments.folder
    if what == "cohorts":
        jobs = {name: (folder / name / "manifest.csv", unit) for name, unit in COHORTS.items()}
    else:
        make, unit = {"slide": (make_slide, "region"), "volume": (make_volume, "pixel")}[what]
        jobs = {what: (manifest := folder / f"{what}.csv", unit)}
        if not manifest.exists():
            folder.mkdir(parents=True, exist_ok=True)
            with ProcessPoolExecutor(1) as pool:  # A child's peak memory starts from its parent's.
                pool.submit(make, manifest).result()

    print("| Input | Workers | Seconds | CPU seconds | Peak GiB |")
    print("| --- " * 5 + "|")
    for (name, job), workers in itertools.product(jobs.items(), arguments.workers):
        print(f"| {name} | {workers} | {run(*job, workers)} |", flush=True)


if __name__ == "__main__":
    main()

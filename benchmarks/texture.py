"""Time 13 Haralick statistics at 32 levels beside other libraries, in CPU time on one core.

    python benchmarks/texture.py [--nyxus PYTHON] [--pyradiomics PYTHON]

Those two need other versions of NumPy, so name the Python of an environment that has each.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import skimage.data
from texture_peers import best_seconds

from gpucurve import pixel_texture, region_texture

PEERS = ("mahotas", "nyxus", "pyradiomics")
# Our function, the window, its stride, and the side of the image that the peers are given.
TASKS = {
    "30 x 30 regions": (region_texture, 30, 30, 510),
    "5 x 5 pixels": (pixel_texture, 5, 1, 44),
}


def peer_seconds(python, library, image, texture, size, stride):
    """Return a peer's time for one window, once its contrast is seen to equal ours."""
    with tempfile.TemporaryDirectory() as folder:
        np.save(path := Path(folder, "levels.npy"), image // 8)
        script = Path(__file__).with_name("texture_peers.py")
        command = [python, script, library, path, str(size), str(stride)]
        serial = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
        output = subprocess.run(command, check=True, stdout=subprocess.PIPE, env=serial).stdout
    result = json.loads(output.splitlines()[-1])
    edge = (size - stride) // 2
    ours = texture(image)[edge : -edge or None, edge : -edge or None, 1]
    np.testing.assert_allclose(result["contrast"], ours.ravel(), rtol=1e-4, err_msg=library)
    return result["seconds"]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for library in PEERS:
        parser.add_argument(
            f"--{library}", default=sys.executable if library == "mahotas" else None
        )
    pythons = vars(parser.parse_args())
    images = {
        "tissue": skimage.data.immunohistochemistry()[:510, :510, 2],
        "noise": np.random.default_rng(0).integers(0, 256, (510, 510), dtype=np.uint8),
    }
    print(f"First call: {best_seconds(partial(region_texture, images['noise']), 1):.1f} s\n")
    print(f"| Windows a second | gpucurve | {' | '.join(PEERS)} |")
    print("| --- " * 5 + "|")
    for task, (texture, size, stride, side) in TASKS.items():
        for name, image in images.items():
            large = np.tile(image, (4, 4) if stride > 1 else 1)
            ours = best_seconds(partial(texture, large), 5) / (large.size / stride**2)
            cells = [f"{task}, {name}", f"{1 / ours:,.0f}"]
            for library in PEERS:
                if pythons[library] is None or (library == "pyradiomics" and stride > 1):
                    cells.append("")
                    continue
                part = image[:side, :side]
                theirs = peer_seconds(pythons[library], library, part, texture, size, stride)
                cells.append(f"{1 / theirs:,.0f} ({theirs / ours:.0f}x)")
            print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()

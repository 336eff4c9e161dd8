"""Time one other library's Haralick statistics. texture.py runs this in that library's Python.

    python benchmarks/texture_peers.py LIBRARY LEVELS.npy SIZE STRIDE

It prints the CPU seconds a window, and each window's contrast, as JSON.
"""

import json
import logging
import sys
import time

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

NYXUS = "ASM CONTRAST CORRELATION VARIANCE IDM SUMAVERAGE SUMVARIANCE SUMENTROPY ENTROPY DIFVAR DIFENTRO INFOMEAS1 INFOMEAS2"  # noqa: E501
PYRADIOMICS = "JointEnergy Contrast Correlation SumSquares Idm SumAverage ClusterTendency SumEntropy JointEntropy DifferenceVariance DifferenceEntropy Imc1 Imc2"  # noqa: E501


def windows_of(grey, size, stride):
    windows = sliding_window_view(grey, (size, size))[::stride, ::stride]
    return np.ascontiguousarray(windows).reshape(-1, size, size)


def with_mahotas(grey, size, stride):
    from mahotas.features import haralick

    windows = windows_of(grey, size, stride)
    return lambda: [haralick(window, return_mean=True)[1] for window in windows]


def with_nyxus(grey, size, stride):
    """Nyxus measures labelled objects, so the windows are laid side by side as objects."""
    from nyxus import Nyxus

    windows = windows_of(grey, size, stride)
    image = windows.reshape(-1, size).astype(np.uint32) + 1
    objects = np.repeat(np.arange(1, len(windows) + 1, dtype=np.uint32), size * size)
    names = [f"GLCM_{name}_AVE" for name in NYXUS.split()]
    nyxus = Nyxus(names, ibsi=True, n_feature_calc_threads=1)
    return lambda: nyxus.featurize(image, objects.reshape(image.shape)).sort_values("ROI_label")[
        names[1]
    ]


def with_pyradiomics(grey, size, stride):
    import SimpleITK as sitk
    from radiomics.glcm import RadiomicsGLCM

    logging.getLogger("radiomics").setLevel(logging.ERROR)
    image = sitk.GetImageFromArray(grey[np.newaxis])
    radius = size // 2
    inside = np.pad(np.ones(np.subtract(grey.shape, 2 * radius), np.uint8), radius)
    mask = sitk.GetImageFromArray(inside[np.newaxis])

    def work():
        options = {"voxelBased": True, "kernelRadius": radius, "maskedKernel": False}
        glcm = RadiomicsGLCM(image, mask, binWidth=1, force2D=True, voxelBatch=500, **options)
        for name in PYRADIOMICS.split():
            glcm.enableFeatureByName(name)
        return sitk.GetArrayFromImage(glcm.execute()["Contrast"])[0][inside > 0]

    return work


def best_seconds(work, repeat=3):
    seconds = []
    for _ in range(repeat):
        start = time.process_time()
        work()
        seconds.append(time.process_time() - start)
    return min(seconds)


if __name__ == "__main__":
    library, path, size, stride = sys.argv[1:]
    prepare = {"mahotas": with_mahotas, "nyxus": with_nyxus, "pyradiomics": with_pyradiomics}
    work = prepare[library](np.load(path), int(size), int(stride))
    contrast = list(map(float, work()))
    print(json.dumps({"seconds": best_seconds(work) / len(contrast), "contrast": contrast}))

import base64
import io

import numpy as np
from PIL import Image

from gpucurve.features.case.thumbnail import PALETTE, gets_thumbnail
from tests.image_files import Cohort, noise


def test_a_thumbnail_shows_the_mask_and_the_air_where_they_are(tmp_path):
    image, mask = np.zeros((3, 96, 96), np.uint8), np.zeros((3, 96, 96), np.uint8)
    image[:, 8:-8, 30:-8], mask[2, 20:40, 50:80] = noise(3, 80, 58) // 4 + 120, 1
    cohort = Cohort(tmp_path)

    dataset = cohort.add(cohort.volume(image), mask=cohort.volume(mask)).extract()

    [picture] = dataset.thumbnails.values()
    colours = np.asarray(Image.open(io.BytesIO(base64.b64decode(picture))), int)
    rows, columns = np.nonzero(abs(colours - PALETTE[1]).max(axis=2) < 70)
    assert (rows.min(), rows.max(), columns.min(), columns.max()) == (40, 79, 100, 159)
    blueness = colours[..., 2] - colours[..., 0]
    assert blueness[:, :40].mean() > 50 > 5 > abs(blueness[100:160, 80:160].mean())


def test_a_large_cohort_has_48_thumbnails():
    counts = [
        sum(gets_thumbnail(at, n_cases) for at in range(n_cases)) for n_cases in (1, 48, 49, 577)
    ]

    assert counts == [1, 48, 48, 48]

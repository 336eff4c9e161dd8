import gzip
import io
import warnings
from pathlib import Path

import imagecodecs
import nibabel
import numpy as np
import pydicom
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pydicom import uid

from gpucurve import InputError
from tests.dicom_files import multiframe, rtstruct, series, write
from tests.image_files import noise, read

VOLUMES = noise(2, 4, 6, 8).astype(np.int16)
VOLUME, HEIGHTS = VOLUMES[0], [0, 3, 6, 9]


def in_ascending_order(path):
    image, values = read(path)
    heights = image.affine[2, 3] + image.affine[2, 0] * np.arange(image.shape[0])
    np.testing.assert_allclose(np.sort(heights), HEIGHTS)
    return values[:, heights.argsort()]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=20)
@given(
    st.permutations(range(8)),
    st.sampled_from(
        [
            ("FrameContentSequence", "TemporalPositionIndex"),
            ("FrameContentSequence", "DimensionIndexValues"),
            ("MRDiffusionSequence", "DiffusionBValue"),
            ("MREchoSequence", "EffectiveEchoTime"),
        ]
    ),
)
def test_frames_in_any_order_go_to_their_positions_and_volumes(tmp_path, order, dimension):
    group, attribute = dimension
    frames, heights = VOLUMES.reshape(8, 6, 8)[order], np.tile(HEIGHTS, 2)[order].tolist()

    path = multiframe(
        tmp_path / "a.dcm", frames, heights, lambda at: {group: {attribute: 1 + order[at] // 4}}
    )

    np.testing.assert_array_equal(in_ascending_order(path), VOLUMES)


@pytest.mark.parametrize("order", [[3, 2, 1, 0], [0, 2, 1, 3]])
@pytest.mark.parametrize("is_compressed", [False, True])
def test_each_frame_has_its_own_rescaling(tmp_path, order, is_compressed):
    stored, tags = np.uint16(VOLUME[order]), {"NumberOfTemporalPositions": 7}
    if is_compressed:
        pixels = pydicom.encaps.encapsulate([bytes(imagecodecs.jpegls_encode(it)) for it in stored])
        tags |= {"PixelData": pixels, "syntax": uid.JPEGLSLossless}

    def groups(at):
        rescale = {"RescaleSlope": 0.5 + order[at], "RescaleIntercept": -order[at]}
        return {"PixelValueTransformationSequence": rescale}

    path = multiframe(tmp_path / "a.dcm", stored, [HEIGHTS[at] for at in order], groups, **tags)

    depth = np.arange(4).reshape(4, 1, 1)
    np.testing.assert_array_equal(in_ascending_order(path)[0], VOLUME * (0.5 + depth) - depth)


def test_a_folder_may_have_an_enhanced_file_for_each_time_point(tmp_path):
    for name, time in (("a", 1), ("b", 0)):
        multiframe(tmp_path / f"{name}.dcm", VOLUMES[time], HEIGHTS, InstanceNumber=time + 1)

    np.testing.assert_array_equal(in_ascending_order(tmp_path), VOLUMES)


@pytest.mark.parametrize("attribute", ["DiffusionBValue", "EchoTime", "siemens"])
def test_volumes_are_not_mixed_where_the_instance_numbers_are(tmp_path, attribute):
    for index, volume in enumerate(VOLUMES):

        def tags(depth, index=index):
            own = {} if attribute == "siemens" else {attribute: 50 * index}
            return own | {"InstanceNumber": 2 * depth + (index + depth) % 2}

        series(tmp_path, volume, prefix=f"{index}-", tags=tags)
    for path in tmp_path.iterdir() if attribute == "siemens" else ():
        dataset = pydicom.dcmread(path)
        block = dataset.private_block(0x19, "SIEMENS MR HEADER", create=True)
        block.add_new(0x0C, "IS", 800 * int(path.name[0]))
        dataset.save_as(path)

    np.testing.assert_array_equal(in_ascending_order(tmp_path), VOLUMES)


@pytest.mark.parametrize(
    ("tags", "cause"),
    [
        ({"DiffusionBValue": 800}, "differ in b-value or echo"),
        ({"ImagePositionPatient": [4, 0, 3]}, "1.dcm is shifted out of line"),
        (
            {"ImageOrientationPatient": [0, 1, 0, 0, 0, 1]},
            "differs in size, spacing or orientation",
        ),
        ({"ImagePositionPatient": None}, "has no position"),
        ({"ImageType": ["ORIGINAL", "MOSAIC"]}, "is a mosaic"),
    ],
)
def test_a_slice_that_does_not_belong_is_refused(tmp_path, tags, cause):
    with pytest.raises(InputError, match=cause):
        read(series(tmp_path, VOLUME, tags=lambda depth: tags if depth == 1 else {}))


def test_a_last_slice_that_is_cut_short_is_not_passed_over(tmp_path):
    last = series(tmp_path, VOLUME) / "3.dcm"
    last.write_bytes(last.read_bytes()[:400])

    with pytest.raises(InputError, match=r"3\.dcm"):
        read(tmp_path)


def test_other_objects_in_the_folder_are_passed_over(tmp_path):
    rtstruct(series(tmp_path, VOLUME) / "RS.dcm", {})
    write(tmp_path / "report", kind=uid.BasicTextSRStorage, Modality="SR")
    write(tmp_path / "screen.dcm", noise(9, 9), uid.SecondaryCaptureImageStorage)
    write(tmp_path / "scout.dcm", noise(9, 9), ImageType=["ORIGINAL", "PRIMARY", "LOCALIZER"])
    for modality in ("SEG", "RTDOSE"):
        multiframe(tmp_path / modality, VOLUME, HEIGHTS, Modality=modality, SeriesInstanceUID="1.5")

    np.testing.assert_array_equal(in_ascending_order(tmp_path)[0], VOLUME)


def test_frames_without_positions_are_what_the_file_says_they_are(tmp_path):
    cine = write(tmp_path / "a.dcm", VOLUME, FrameIncrementPointer=0x00181063, FrameTime=30)
    gated = {"FrameIncrementPointer": 0x00540070, "TimeSlotVector": [1, 1, 2, 2]}

    np.testing.assert_array_equal(read(cine)[1][:, 0], VOLUME)
    with pytest.raises(InputError, match="not one stack"):
        read(write(tmp_path / "b.dcm", VOLUME, uid.NuclearMedicineImageStorage, **gated))


def test_a_mosaic_is_unpacked_as_nibabel_unpacks_it(tmp_path):
    sample = Path(nibabel.__file__).parent / "nicom/tests/data/siemens_dwi_1000.dcm.gz"
    dataset = pydicom.dcmread(io.BytesIO(gzip.decompress(sample.read_bytes())))
    dataset.PixelData = np.uint16(noise(dataset.Rows, dataset.Columns)).tobytes()
    dataset.save_as(path := tmp_path / "a.dcm")
    with warnings.catch_warnings(action="ignore"):
        from nibabel.nicom.dicomwrappers import wrapper_from_data
    expected = wrapper_from_data(dataset)

    image, values = read(path)

    np.testing.assert_array_equal(values[0], expected.get_data().transpose(2, 0, 1))
    np.testing.assert_allclose(image.affine, expected.affine[:, [2, 0, 1, 3]], atol=1e-3)

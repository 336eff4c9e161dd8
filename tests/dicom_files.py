"""Write small DICOM objects with pydicom."""

import numpy as np
from pydicom import Dataset, FileMetaDataset, uid

AXIAL = [1, 0, 0, 0, 1, 0]


def item(**tags):
    dataset = Dataset()
    dataset.update(tags)
    return dataset


def write(path, pixels=None, kind=uid.MRImageStorage, syntax=uid.ExplicitVRLittleEndian, **tags):
    usual = {"Modality": "MR", "SeriesInstanceUID": "1.2.3", "FrameOfReferenceUID": "1.9"}
    dataset = item(SOPClassUID=kind, SOPInstanceUID=uid.generate_uid(), **usual)
    dataset.file_meta = FileMetaDataset(item(TransferSyntaxUID=uid.ExplicitVRLittleEndian))
    if pixels is not None:
        dataset.set_pixel_data(pixels, "MONOCHROME2", 8 * pixels.itemsize)
    dataset.file_meta.TransferSyntaxUID = syntax
    dataset.update(tags)
    if syntax.is_compressed:
        dataset["PixelData"].is_undefined_length = True
    path.parent.mkdir(exist_ok=True)
    dataset.save_as(path, enforce_file_format=True)
    return path


def series(folder, volume, step=(0, 0, 3), orientation=AXIAL, prefix="", tags=lambda depth: {}):
    """Write a file for each slice, with pixels of 1 mm."""
    for depth, pixels in enumerate(volume):
        plane = {
            "ImagePositionPatient": np.multiply(step, depth).tolist(),
            "ImageOrientationPatient": orientation,
            "PixelSpacing": [1, 1],
        }
        write(folder / f"{prefix}{depth}.dcm", pixels, **plane | tags(depth))
    return folder


def multiframe(path, frames, heights, groups=lambda index: {}, corner=(0, 0), **tags):
    """Write an enhanced file. `groups` gives a frame's further functional groups."""
    shared = item(
        PlaneOrientationSequence=[item(ImageOrientationPatient=AXIAL)],
        PixelMeasuresSequence=[item(PixelSpacing=[1, 1], SliceThickness=3)],
    )
    each = [
        item(
            PlanePositionSequence=[item(ImagePositionPatient=[*corner, height])],
            **{name: [item(**values)] for name, values in groups(index).items()},
        )
        for index, height in enumerate(heights)
    ]
    described = {
        "kind": uid.EnhancedMRImageStorage,
        "SharedFunctionalGroupsSequence": [shared],
        "PerFrameFunctionalGroupsSequence": each,
    }
    return write(path, np.ascontiguousarray(frames), **described | tags)


def rtstruct(path, structures, geometry="CLOSED_PLANAR", space="1.9"):
    """Write each name's contours, which are lists of x, y and z."""

    def contour(points):
        return item(
            ContourGeometricType=geometry,
            NumberOfContourPoints=len(points),
            ContourData=np.round(points, 6).ravel().tolist(),
        )

    numbered = list(enumerate(structures.items(), start=1))
    return write(
        path,
        kind=uid.RTStructureSetStorage,
        Modality="RTSTRUCT",
        SeriesInstanceUID="1.2.9",
        StructureSetROISequence=[
            item(ROINumber=number, ROIName=name, ReferencedFrameOfReferenceUID=space)
            for number, (name, _) in numbered
        ],
        ROIContourSequence=[
            item(ReferencedROINumber=number, ContourSequence=[*map(contour, contours)])
            for number, (_, contours) in numbered[::-1]
        ],
    )

"""Describe an array or a SimpleITK image as if it had been read from a file."""

from pathlib import Path
from typing import Any

import numpy as np
import SimpleITK as sitk

from gpucurve.data.device_arrays import on_host
from gpucurve.errors import InputError
from gpucurve.io.images.formats.volumes import affine_of, channels_first
from gpucurve.io.images.raster import ChannelKind, Raster


def is_in_memory(image: Any) -> bool:
    """Tell an image from a path, and from a DataFrame that lists images."""
    return isinstance(image, sitk.Image) or (hasattr(image, "shape") and not hasattr(image, "iloc"))


def raster_of(image: Any, name: str, n_channels: int, n_axes: int | None) -> Raster:
    """Wrap an image that is expected to have `n_channels` channels and `n_axes` axes.

    An array has the axes (rows, columns) or (slices, rows, columns), and then any channels.
    """
    affine = None
    if isinstance(image, sitk.Image):
        values, affine = sitk.GetArrayFromImage(image), affine_of(image)
        n_components = image.GetNumberOfComponentsPerPixel()
        shape = (*image.GetSize(), 1)[2::-1]
    else:
        values = np.asarray(on_host(image))
        is_grey_as_colour = n_axes == 2 and values.ndim == 3 and values.shape[-1] == 3
        has_channels = values.ndim == 4 or (
            values.ndim == 3 and (n_channels > 1 or is_grey_as_colour)
        )
        n_components = values.shape[-1] if has_channels else 1
        shape = (1, *values.shape[: values.ndim - has_channels])[-3:]
    if not 2 <= values.ndim <= 4 or not values.size or values.dtype.kind not in "biuf":
        raise InputError(
            f"{name} holds {values.dtype} of the shape {values.shape}. Give real numbers as (rows, "
            "columns) or (slices, rows, columns), followed by any channels."
        )
    values = channels_first(
        values.astype(np.uint8) if values.dtype == bool else values, shape, n_components
    )
    kind: ChannelKind = "colour" if len(values) == n_components == 3 else "separate"
    return Raster(
        path=Path(name),
        shape=shape,
        read=lambda window: values[:, *window],
        n_channels=len(values),
        channel_kind=kind,
        affine=affine,
    )

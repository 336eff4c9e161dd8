"""The model file: a description in JSON, and named arrays. docs/formats.md has the layout."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from gpucurve.io.store.hdf5 import Format

MODEL = Format("model", version=2, command="train")

Groups = Mapping[str, Mapping[str, np.ndarray]]


def write_model(description: Mapping[str, Any], groups: Groups, path: Path) -> None:
    with MODEL.writing(path) as file:
        file["description"] = json.dumps(description, allow_nan=False)
        for group, arrays in groups.items():
            for name, array in arrays.items():
                file.create_dataset(f"{group}/{name}", data=array, compression=1, fletcher32=True)


def read_model(path: Path) -> tuple[dict[str, Any], Groups]:
    with MODEL.reading(path) as file:
        groups = {
            group: {name: array[()] for name, array in file[group].items()}
            for group in file
            if group != "description"
        }
        return json.loads(file["description"][()]), groups

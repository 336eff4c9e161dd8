"""Find an encoder's files, in a folder or on the Hugging Face Hub, and tell which weights they are.

Only JSON and safetensors are fetched or read. Neither can hold code.
"""

import hashlib
import json
import re
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from gpucurve.errors import InputError, keyword
from gpucurve.features.recipe import Recipe

FETCHED = ["config.json", "preprocessor_config.json", "model*.safetensors", "model*.index.json"]
HUB_NAME = re.compile(r"(\w[\w.-]*/\w[\w.-]*)(?:@([\w./-]+))?")


@dataclass(frozen=True, kw_only=True)
class Encoder:
    """An encoder that has been found.

    Attributes
    ----------
    name : str
        Its name on the Hub, or the last part of its folder's path. No path is ever stored.
    revision : str or None
        The Hub's commit, or None for a folder.
    digest : str
        The SHA-256 of its settings and weights.
    side_px : int
        The side of the pictures that it was trained on.
    mean, std : tuple of float
        By which it normalises red, green and blue, which run from 0 to 1.
    """

    name: str
    revision: str | None
    digest: str
    folder: Path
    side_px: int
    mean: tuple[float, ...]
    std: tuple[float, ...]

    def local_folder(self) -> Path:
        """Return its folder. A cluster's worker may have to download its own copy."""
        is_elsewhere = self.revision and not self.folder.is_dir()
        return _download(self.name, self.revision) if is_elsewhere else self.folder


def find_encoder(source: str) -> Encoder:
    """Return the encoder in a folder, or the one named ``owner/model`` or ``owner/model@v1``."""
    if not all(map(find_spec, ("torch", "transformers"))):
        raise InputError(
            "An encoder needs PyTorch and transformers. Install them with: "
            "pip install 'gpucurve[encoder]'"
        )
    if Path(source).is_dir():
        folder = Path(source).resolve()
        return _described(folder.name, None, folder)
    if not (match := HUB_NAME.fullmatch(source)):
        raise InputError(
            f"{keyword('encoder', source)} is neither a folder nor the name of a model on the "
            "Hugging Face Hub, such as 'facebook/dinov2-small'."
        )
    folder = _download(*match.groups())
    return _described(match[1], folder.name, folder)


def encoder_of(recipe: Recipe, source: str | None) -> Encoder | None:
    """Return the very encoder that made a model's features. `source` says where it is now."""
    if recipe.encoder is None:
        if source:
            raise InputError("The model was trained without an encoder. Leave `encoder` out.")
        return None
    if not (source or recipe.encoder_revision):
        raise InputError(
            f"The model's encoder was read from a folder named {recipe.encoder!r}. Give that "
            "folder with `encoder`."
        )
    found = find_encoder(source or f"{recipe.encoder}@{recipe.encoder_revision}")
    if found.digest != recipe.encoder_digest:
        raise InputError(
            f"The weights or settings of {found.name!r} are not those of the encoder "
            f"{recipe.encoder!r} that the model was trained with. Give that one with `encoder`."
        )
    return found


def _download(name: str, revision: str | None) -> Path:
    from huggingface_hub import snapshot_download
    from huggingface_hub.utils import disable_progress_bars

    try:
        with disable_progress_bars():
            return Path(snapshot_download(name, revision=revision, allow_patterns=FETCHED))
    except Exception as error:  # The client and its HTTP library each have their own types.
        cause = (str(error).strip().splitlines() or [type(error).__name__])[0]
        raise InputError(
            f"The encoder {name!r} is not a folder, and could not be downloaded ({cause}). Check "
            "its name. For a gated model, accept its terms on the Hub and run: hf auth login"
        ) from error


def _described(name: str, revision: str | None, folder: Path) -> Encoder:
    if not any(folder.glob("model*.safetensors")):
        raise InputError(
            f"The encoder {name!r} has no model.safetensors. Other formats of weights can run "
            "code when they are opened, and are not read. Save it with save_pretrained."
        )
    digest = hashlib.sha256()
    for path in sorted(path for pattern in FETCHED for path in folder.glob(pattern)):
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    try:
        side_px, mean, std = _preprocessing(folder)
    except (OSError, LookupError, TypeError, ValueError) as error:
        raise InputError(
            f"The encoder {name!r} does not state the size, the mean and the SD of its pictures in "
            "a preprocessor_config.json. Name a vision model, or save its image processor with it."
        ) from error
    return Encoder(
        name=name,
        revision=revision,
        digest=digest.hexdigest(),
        folder=folder,
        side_px=side_px,
        mean=tuple(mean),
        std=tuple(std),
    )


def _preprocessing(folder: Path) -> tuple[int, Any, Any]:
    """Return the side, the mean and the SD, as timm or else transformers stores them."""
    if own := json.loads((folder / "config.json").read_bytes()).get("pretrained_cfg"):
        return int(own["input_size"][-1]), own["mean"], own["std"]
    own = json.loads((folder / "preprocessor_config.json").read_bytes())
    size = own["crop_size"] if own.get("do_center_crop") else own["size"]
    side = int(min(filter(None, size.values())) if isinstance(size, dict) else size)
    if not own.get("do_normalize", True):
        return side, [0.0] * 3, [1.0] * 3
    return side, own["image_mean"], own["image_std"]

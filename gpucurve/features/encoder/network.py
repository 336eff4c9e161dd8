"""Run an encoder on batches of pictures. This is the only module that imports PyTorch."""

import functools
import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
import transformers

from gpucurve.errors import InputError, listing
from gpucurve.features.encoder.files import Encoder

# On a CPU, the tokens of one picture stay in the cache, and those of several do not.
BATCH_SIZES = {"cpu": 1, "cuda": 16}

_LOADING = threading.Lock()


class Network:
    """A loaded encoder, which any number of threads may call at once."""

    def __init__(self, encoder: Encoder, device: str) -> None:
        if device == "cuda" and not torch.cuda.is_available():
            raise InputError("PyTorch finds no GPU for the encoder. Give `engine='cpu'`.")
        self._device = "cuda" if device != "cpu" and torch.cuda.is_available() else "cpu"
        self.batch_size = BATCH_SIZES[self._device]
        self._side_px, self._n_threads = encoder.side_px, torch.get_num_threads()
        self._mean, self._std = (
            torch.tensor(it, device=self._device).view(-1, 1, 1)
            for it in (encoder.mean, encoder.std)
        )
        probe = np.random.default_rng(0).random((1, 3, encoder.side_px, encoder.side_px), "f4")
        try:
            self._model = _load(encoder).to(self._device)
            first, second = (self.token_grids(probe) for _ in range(2))
        except InputError:
            raise
        except Exception as error:  # Each architecture fails in its own way.
            cause = (str(error).strip().splitlines() or [type(error).__name__])[0]
            raise InputError(
                f"The encoder {encoder.name!r} cannot be used ({cause}). It must be a vision model "
                "that transformers or timm can load without code of its own."
            ) from error
        if not np.allclose(first, second, atol=1e-2 * first.std()):
            raise InputError(
                f"The encoder {encoder.name!r} embeds one picture differently each time, as a "
                "masked autoencoder does. Choose another."
            )

    def whole_pictures(self, pictures: np.ndarray) -> np.ndarray:
        """Return each picture's class token, or the mean of its tokens if it has none.

        `pictures` is (n_pictures, 3, side, side), from 0 to 1. It is resized to the encoder's side.
        """
        class_tokens, grids = self._forward(pictures)
        return (grids.mean(dim=(1, 2)) if class_tokens is None else class_tokens).cpu().numpy()

    def token_grids(self, pictures: np.ndarray) -> np.ndarray:
        """Return the tokens that cover each picture, (n_pictures, rows, columns, n_dimensions)."""
        return self._forward(pictures)[1].cpu().numpy()

    def _forward(self, pictures: np.ndarray) -> tuple[Any, Any]:
        with torch.inference_mode(), _one_thread(self._n_threads):
            values = torch.from_numpy(pictures).to(self._device)
            if values.shape[-1] != self._side_px:
                values = torch.nn.functional.interpolate(
                    values, self._side_px, mode="bicubic", antialias=True
                ).clamp(0, 1)
            hidden = self._model(pixel_values=(values - self._mean) / self._std).last_hidden_state
        if hidden.ndim == 4:  # Convolutional networks have channels first, and timm's Swin last.
            is_last = hidden.shape[1] == hidden.shape[2] != hidden.shape[3]
            return None, hidden if is_last else hidden.permute(0, 2, 3, 1)
        # A class token and any registers come first, and then the patches, row by row.
        side = math.isqrt(hidden.shape[1])
        grids = hidden[:, -side * side :].unflatten(1, (side, side))
        return hidden[:, 0] if hidden.shape[1] > side * side else None, grids


def network(encoder: Encoder, device: str) -> Network:
    """Load an encoder on ``cpu``, ``cuda`` or ``auto``. The last one stays loaded."""
    with _LOADING:
        return _cached(encoder, device)


_cached = functools.lru_cache(1)(Network)


def _load(encoder: Encoder) -> Any:
    folder = encoder.local_folder()
    safe: dict[str, Any] = {"local_files_only": True, "trust_remote_code": False}
    with _quiet():
        config = transformers.AutoConfig.from_pretrained(folder, **safe)
        # Left to themselves, these settings can name kernels to fetch from the Hub.
        if getattr(config, "quantization_config", None):
            raise ValueError("it is quantised")
        load = functools.partial(
            transformers.AutoModel.from_pretrained,
            folder,
            config=config,
            use_safetensors=True,
            dtype=torch.float32,
            output_loading_info=True,
            **safe,
        )
        try:
            model, report = load(attn_implementation="sdpa")
        except ValueError:
            model, report = load(attn_implementation="eager")
    if missing := sorted(name for name in report["missing_keys"] if "pooler" not in name):
        raise ValueError(f"it has no weights for {listing(missing, 2)}")
    return getattr(model, "vision_model", model).eval()  # CLIP and its kin also have a text model.


@contextmanager
def _quiet() -> Iterator[None]:
    logging = transformers.utils.logging
    verbosity, had_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if had_bars:
            logging.enable_progress_bar()


@contextmanager
def _one_thread(n_usual: int) -> Iterator[None]:
    """The workers are the one level of parallelism. PyTorch keeps a count for each of them."""
    torch.get_num_threads()  # A new thread takes its count on first use, which must not come later.
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(n_usual)

from .dataset import Dataset as Dataset
from .errors import InputError as InputError
from .extraction import extract as extract
from .features.texture import pixel_texture as pixel_texture
from .features.texture import region_texture as region_texture

__version__: str

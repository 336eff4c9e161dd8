from .dataset import Dataset as Dataset
from .errors import InputError as InputError

__version__: str

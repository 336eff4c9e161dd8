from .curves.forecast import Forecast as Forecast
from .curves.planning import Crossover as Crossover
from .curves.planning import Recruitment as Recruitment
from .curves.power import RowGain as RowGain
from .curves.power import Validation as Validation
from .curves.power_law import PowerLaw as PowerLaw
from .curves.power_law import fit_power_law as fit_power_law
from .dataset import Dataset as Dataset
from .engines.one_subset import fit_predict as fit_predict
from .errors import InputError as InputError
from .extraction import extract as extract
from .features.texture import pixel_texture as pixel_texture
from .features.texture import region_texture as region_texture
from .loading import load as load
from .running import run as run
from .study import Study as Study
from .verification import Verification as Verification
from .verification import verify as verify

__version__: str

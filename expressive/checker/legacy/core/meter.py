from ...errors import TooLarge as TooLarge
from ...meter import foresee as foresee, spend as spend

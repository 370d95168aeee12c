"""Validation of random seeds, in the range that both NumPy and scikit-learn accept."""

from numbers import Integral

from rnaverdict.schema.errors import InputError

MAX_SEED = 2**32 - 1


def check_seed(seed: object) -> None:
    """Raise InputError unless `seed` is an integer from 0 to `MAX_SEED`."""
    if not (isinstance(seed, Integral) and 0 <= int(seed) <= MAX_SEED):
        raise InputError(f"The seed is {seed!r}. Give a whole number from 0 to {MAX_SEED}.")

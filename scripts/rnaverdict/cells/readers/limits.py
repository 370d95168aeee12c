"""Size limits of single-cell input and simulations."""

MAX_CELLS = 20_000_000
MAX_SAMPLES = 2000
MAX_METRICS = 12

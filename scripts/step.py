"""The rules' entry point. Its directory is first on sys.path, so the checkout is imported."""

import sys

from rnaverdict.steps.dispatch import main

main(sys.argv[1:])

"""`rnaverdict simulate`."""

from rnaverdict.cli import LazyGroup

command = LazyGroup(
    "simulate",
    "Write simulated data with its truth.",
    {"reads": "simulate_reads", "cells": "simulate_cells"},
)

"""Seeded simulators that write data together with its ground truth."""

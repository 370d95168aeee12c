"""Support code for the Snakefile. It loads before any environment exists, so no NumPy."""

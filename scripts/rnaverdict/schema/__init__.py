"""Definitions that all stages use: metrics, records, cohorts, file names and errors."""

"""Cohort input: metric tables, count matrices and results directories."""

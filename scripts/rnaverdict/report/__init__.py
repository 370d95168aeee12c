"""REPORT: renders stored results and computes no statistic."""

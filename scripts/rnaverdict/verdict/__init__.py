"""JUDGE: from the metric table to flags and verdicts."""

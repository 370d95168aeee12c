"""Readers for per-cell tables and count matrices."""

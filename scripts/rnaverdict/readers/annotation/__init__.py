"""Readers for the genome, its annotation and user-supplied interval files."""

"""Readers and validators for user input files."""

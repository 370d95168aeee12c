"""The shared table reader, for text cells and for typed columns."""

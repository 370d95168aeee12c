"""Single-cell QC: classify each cell from its QC metrics."""

"""The QC-DR paper's analysis: labeling, forest fitting, feature importance and effects."""

"""MEASURE: compute one sample's record from its reads."""

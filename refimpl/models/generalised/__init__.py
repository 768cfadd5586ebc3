"""Generalised linear models, whose results are certified rather than rational."""

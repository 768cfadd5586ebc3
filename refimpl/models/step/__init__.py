"""Stepwise selection. R: `step`."""

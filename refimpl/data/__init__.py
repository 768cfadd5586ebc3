"""Formulas, files and batches, turned into the columns of a model."""

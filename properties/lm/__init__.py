"""Theorems of least squares."""

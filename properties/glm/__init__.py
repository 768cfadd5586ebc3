"""Theorems of generalised linear models."""

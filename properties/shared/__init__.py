"""Checks that several models have in common."""

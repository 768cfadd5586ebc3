"""Reads a user's data file into named arrays."""

"""Presents the verdicts of a run."""

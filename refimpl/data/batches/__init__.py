"""Data that do not fit in memory, reduced to sums a batch at a time."""

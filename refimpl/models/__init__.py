"""The reference: statistics on matrices."""

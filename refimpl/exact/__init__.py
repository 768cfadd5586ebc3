"""Exact cross-products, and arithmetic that knows when it can round correctly."""

"""Covariance and correlation. R: `cov` and `cor`."""

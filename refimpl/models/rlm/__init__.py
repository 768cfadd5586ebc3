"""Robust regression by M-estimation. R: `MASS::rlm`."""

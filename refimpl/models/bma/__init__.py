"""Bayesian model averaging. R: `BMA::bic.glm`."""

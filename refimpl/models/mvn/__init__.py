"""The multivariate normal density. R: `mvtnorm::dmvnorm`."""

"""The linear model. R: `lm`."""

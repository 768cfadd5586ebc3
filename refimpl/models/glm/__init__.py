"""The generalised linear model. R: `glm`."""

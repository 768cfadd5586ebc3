"""Tests of a linear model's residuals, and of series. R: `lmtest`, `acf` and their kin."""

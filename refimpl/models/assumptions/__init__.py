"""Tests of the assumptions of a regression, from its residuals."""

"""Ways to estimate and to test that know no particular model."""

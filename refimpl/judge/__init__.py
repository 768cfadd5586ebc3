"""The suite: strategies, tolerances, checks and verdicts."""

"""Turns a function, module, estimator or built-in name into a target to judge."""

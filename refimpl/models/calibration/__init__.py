"""Predicted probabilities against observed frequencies."""

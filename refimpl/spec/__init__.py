"""What the reference, the suite and a target agree on: problems, quantities, conventions."""

"""Best subsets of the columns. R: `leaps::regsubsets`."""

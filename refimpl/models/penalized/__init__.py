"""Ridge, lasso and elastic net with normal errors."""

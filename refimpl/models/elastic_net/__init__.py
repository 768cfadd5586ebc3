"""Ridge, lasso and elastic net. R: `glmnet`."""

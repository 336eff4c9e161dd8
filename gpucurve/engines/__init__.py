"""Train and predict: batched kernels or estimators, and the workers that run them."""

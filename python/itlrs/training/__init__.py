"""The training loop: a map, a criterion and an optimiser, on batches of the data."""

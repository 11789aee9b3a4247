"""What an estimator has learned, as plain data."""

"""What the four estimators share."""

"""Saving and pickling: one versioned layout, and the file that holds it."""

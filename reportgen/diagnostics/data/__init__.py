"""Diagnostics of the rows and their labels."""

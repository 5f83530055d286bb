"""Diagnostics about all the models at once."""

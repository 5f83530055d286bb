"""Diagnostics about all the models at once: the whole field of candidates."""

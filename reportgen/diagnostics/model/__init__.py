"""Diagnostics of one model at a time."""

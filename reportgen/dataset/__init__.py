"""Rows, labels and text features."""

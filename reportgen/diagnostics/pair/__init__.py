"""Diagnostics that compare the two models of a pair."""

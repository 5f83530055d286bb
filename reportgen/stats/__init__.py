"""Metrics, resampling and corrections, on plain arrays."""

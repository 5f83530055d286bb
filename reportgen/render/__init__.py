"""Jinja, charts and PDF. Nothing here computes a statistic."""

"""Whole memos, built from samples of populations, with every claim judged against the population."""

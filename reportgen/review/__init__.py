"""The file of disagreements that people tag, and reading back what they typed."""

from reportgen.review.export import Review

__all__ = ["Review"]

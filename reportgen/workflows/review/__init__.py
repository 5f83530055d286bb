"""The file of disagreements that people tag, and reading back what they typed."""

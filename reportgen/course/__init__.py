"""The ECBS5200 week 4 protocol: its conventions, its files, and grading against a memo."""

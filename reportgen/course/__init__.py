"""The ECBS5200 week 4 protocol: its conventions, its figures and its files."""

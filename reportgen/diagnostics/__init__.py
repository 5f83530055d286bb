"""One module for each question. Each is a pure function of the evidence, and returns a record."""

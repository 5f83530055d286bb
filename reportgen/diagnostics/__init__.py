"""One module for each question: pure functions of the evidence, their records, and the claims that follow."""

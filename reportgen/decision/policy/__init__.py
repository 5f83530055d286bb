"""The policy for the recommended model: the search for post-processing, what it gains, and what it guarantees."""

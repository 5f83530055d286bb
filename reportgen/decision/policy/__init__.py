"""The policy for the recommended model: the search among remedies, what it gains, and what it promises."""

"""From the diagnostics to a decision: requirements, the recommendation and the release gate."""

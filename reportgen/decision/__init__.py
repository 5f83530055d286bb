"""From the diagnostics to a decision: requirements, the recommendation, the release check and their claims."""

"""What can be done about a model without retraining it, and the policy that does it. This needs no spec."""

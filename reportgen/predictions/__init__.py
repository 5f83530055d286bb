"""From a spec's models to predictions. kinds/ has one file for each kind of model."""

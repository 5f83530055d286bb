"""The sealed test split: its ledger, and scoring it once the choices are fixed."""

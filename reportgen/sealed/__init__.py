"""The sealed test split: its ledger, and scoring it once the choices are fixed."""

from reportgen.sealed.ledger import Ledger
from reportgen.sealed.rows import TestRows

__all__ = ["Ledger", "TestRows"]

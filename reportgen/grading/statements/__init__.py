"""Check what an English sentence claims against the reference. In doubt, a claim is left unchecked.

A sentence is cut into clauses, and each topic reads those that it understands. No model is asked.
"""

from reportgen.grading.statements.checker import Checker

__all__ = ["Checker"]

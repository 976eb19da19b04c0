"""The fast arithmetic that searches use. Nothing here is trusted: a rule confirms what it finds."""

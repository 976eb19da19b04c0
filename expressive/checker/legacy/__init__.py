"""Rules that still run on their own graph."""

"""Activations and poolings: how they are written, what they compute, and which laws they obey."""

"""Which tensors a network realizes, and which it cannot."""

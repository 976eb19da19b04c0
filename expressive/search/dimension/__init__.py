"""The dimension of the set of realized tensors."""

"""The rules. Each module has one, and a page of the same name in proofs/ shows that it is sound."""

"""What a certificate can assert. A statement compares itself with the facts, and puts itself into words.

`table` lists them: bound, realizes, depth, all_sizes and all_of. What a bound can be about is in
`quantities`, `tensors` and `rival`.
"""

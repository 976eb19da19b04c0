"""Files and text as people write them, turned into the plain values that the rest of the package takes.

- `values`, `operators`: numbers, lists and lines of a table; activations and poolings
- `files`, `outputs`: reading a file, and writing one
- `network`, `keys`, `idle_keys`, `flags`: a network from its keys, and back to flags
- `edges`, `edge_lists`: a graph and the numbers of its vertices; its pairs, as typed or saved
- `partition`, `masks`: the row patches; a table of zeros and ones that marks them
- `weight_files`, `tensor`, `templates`: a user's weights, grid tensors and blocks of input values
- `fingerprint`: a hash of a whole question
"""

"""Each module here lays out one architecture, and wires its graph. `table` lists them.

`sliding` has what convolutional and layer_list share, and `stacked` what recurrent, cells, attention and
message_passing do.
"""

"""Each module here lays out one architecture, and wires its graph."""

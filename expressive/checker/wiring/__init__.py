"""The four kinds of node, and the builder with which an architecture wires them together."""

"""The one forward pass, the arithmetics that it runs in, and exact work on matrices."""

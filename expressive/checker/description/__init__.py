"""What a description means: its keys, their defaults, and the architecture that they name."""

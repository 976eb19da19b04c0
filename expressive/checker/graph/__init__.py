"""The graph that every description becomes, its views, its weights, and the one walk over it."""

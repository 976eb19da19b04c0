"""Evidence of version 2 whose form has changed."""

from expressive.analysis.migration.tables import Rewrite

REWRITES: dict[str, Rewrite] = {}

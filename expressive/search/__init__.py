"""Searches propose evidence, and the checker's rules turn it into facts. They can fail, but not lie."""

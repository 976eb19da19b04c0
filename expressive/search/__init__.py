"""Searches propose evidence, and the checker's rules turn it into facts. They can fail, but not lie.

rank, universality, depth, dimension, sizes     the searches for each question
bounds, closed_form                             what they return: a bound with its facts, and its formula
containment, placement                          one network inside another
channels                                        the best widths within a budget of weights
violations                                      arguments at which an operator breaks a law
"""

"""What a rival needs, at this size and as the network grows.

rival, separation     the rival, and the partition on which it needs the most channels
family, coupling      weights whose rank grows, and weights under which two patches interact
box, shallow_twin     weights for which depth gains nothing, and the shallow network that equals them
"""

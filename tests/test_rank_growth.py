"""The measured growth of the rank is given only where the comparison of two sizes means something."""

import expressive
from expressive import Network

CNN = {"templates": 3, "channels": 4, "kernel": 3, "shared": True, "pooling": "max", "weight_bits": 2}


def printed(net, rows):
    return " ".join(str(expressive.rank(net, rows)).split())


def test_a_strip_along_the_boundary_is_not_taken_for_the_area():
    """The witness uses two columns on each side of the boundary. On 4x4 patches, those are all."""
    small, large = (printed(Network(patches=[side, side], **CNN), "left-right") for side in (8, 16))
    assert "in bits" in small and "the bits grow" not in small
    assert "at the lower end with the boundary's length" in large


def test_a_rank_that_is_proved_polynomial_is_not_said_to_grow_with_the_area():
    tables = [{"pooling": "none"}, {}, {"pooling": "none"}, {"pooling": "average", "window": "global"}]
    net = Network(patches=[16, 16], **CNN, layer=tables)
    assert expressive.depth_efficiency(net.replace(patches=[2, 2]), max_side=1).rank_growth == "polynomial"
    words = printed(net, "even-odd")
    assert "in bits" in words and "with the area" not in words

"""Ranks and numbers of channels as the frozen files hold them.

A count of up to 256 bits is stored whole, and "infinite" as that word. A longer one is abridged to its
length, its first and last 64 bits, and a digest of all of it.
"""

from hashlib import sha256

WHOLE_BITS = 256
END_BITS = 64


def stored(count):
    if count == "infinite" or count.bit_length() <= WHOLE_BITS:
        return count
    bits, first = _size(count)
    return {"bits": bits, "first": first, "last": count % 2**END_BITS, "sha256": _digest(count)}


def order(count, frozen):
    """-1, 0 or 1 as the count is below, equal to or above a stored one. None if too little was stored."""
    if "infinite" in (count, frozen):
        return _sign(count == "infinite", frozen == "infinite")
    if isinstance(frozen, int):
        return _sign(count, frozen)
    if _size(count) != (frozen["bits"], frozen["first"]):
        return _sign(_size(count), (frozen["bits"], frozen["first"]))
    # If the two are close, the last bits give their difference, and the digest confirms it.
    ahead = (count - frozen["last"]) % 2**END_BITS
    for difference in (ahead, ahead - 2**END_BITS):
        if _digest(count - difference) == frozen["sha256"]:
            return _sign(difference, 0)
    return None


def normalize_keys(frozen):
    if isinstance(frozen, dict):
        return f"{frozen['first']} * 2^{frozen['bits'] - END_BITS} + ... + {frozen['last']}"
    return str(frozen)


def _size(count):
    return count.bit_length(), count >> max(count.bit_length() - END_BITS, 0)


def _digest(count):
    return sha256(f"{count:x}".encode()).hexdigest()[:32]


def _sign(first, second):
    return (first > second) - (first < second)

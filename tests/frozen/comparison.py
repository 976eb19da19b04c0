"""Today's answer to a frozen question, beside the frozen one."""

import warnings
from typing import NamedTuple

import expressive

from .counts import normalize_keys, order, stored
from .questions import QUESTIONS

# A bound is better the further it lies in this direction.
BOUNDS = {"lower": 1, "shallow_channels": 1, "least_width": 1, "upper": -1, "channels": -1}
# These are false when something was not found, so false decides nothing.
EXTRAS = {"formula", "exact", "almost_all", "box", "alive", "every_patch", "map"}


class Differences(NamedTuple):
    regressions: list[str]
    improvements: list[str]


def compare(case, question):
    """Ask the question again, and check the certificate of the answer."""
    try:
        result, fields = ask(case, question)
        verdict = None if result is None else expressive.check(result)
    except expressive.ExpressiveError as fault:
        return Differences([f"the question is refused: {fault}"], [])
    found = differences(case["answers"][question], fields)
    if verdict is not None and not verdict.valid:
        found.regressions.append(f"the certificate does not check: {verdict.reason}")
    return found


def ask(case, question):
    """The result, and those of its fields that are decided."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # A key of a random network often changes nothing.
        result, fields = QUESTIONS[question](case, **case.get("options", {}).get(question, {}))
    return result, {
        field: value
        for field, value in fields.items()
        if value is not None and (value or field not in EXTRAS)
    }


def differences(frozen, fields):
    found = Differences(_contradictions(frozen, fields), [])
    found.improvements.extend(f"{field} is decided" for field in fields if field not in frozen)
    for field, old in frozen.items():
        direction = BOUNDS.get(field.partition(".")[0])
        if field not in fields:
            if not _is_superseded(field, frozen, fields):
                found.regressions.append(f"{field} is lost: it was {normalize_keys(old)}")
        elif direction is None:
            if fields[field] != old:
                found.regressions.append(f"{field} is changed from {old} to {fields[field]}")
        else:
            change, side = (
                f"from {normalize_keys(old)} to {normalize_keys(stored(fields[field]))}",
                order(fields[field], old),
            )
            if side is None:
                found.regressions.append(f"{field} may be weaker: it went {change}")
            elif side == -direction:
                found.regressions.append(f"{field} is weaker: it went {change}")
            elif side == direction:
                found.improvements.append(f"{field} is stronger")
    return found


def _is_superseded(field, frozen, fields):
    """A closed bracket needs no probable value, and a formula is that of a lower bound that was beaten."""
    if field == "formula":
        bounds = {"lower", "shallow_channels"} & frozen.keys() & fields.keys()
        return any(order(fields[bound], frozen[bound]) == 1 for bound in bounds)
    return field == "probable" and fields["lower"] == fields["upper"]


def _contradictions(frozen, fields):
    """A bracket that lies outside the frozen one is not tighter. One of the two is false."""
    return [
        f"{field} passes the frozen {opposite} bound, {normalize_keys(frozen[opposite])}"
        for field, opposite in (("lower", "upper"), ("upper", "lower"))
        if field in fields and opposite in frozen and order(fields[field], frozen[opposite]) == BOUNDS[field]
    ]

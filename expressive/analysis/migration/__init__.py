"""Certificates of earlier versions, rewritten in today's.

Nothing here is trusted: the checker replays what comes out, and prints what that proves.

version1              from version 1 to version 2
version2              from version 2 to today's: statements, and the rules that hold other evidence
of_rules, of_sizes    the same for the other rules, and for the proofs for all sizes
tables                the types that they share
"""

from collections.abc import Iterator

from expressive.analysis.migration import version2
from expressive.analysis.migration.tables import Table
from expressive.analysis.migration.version1 import Migration


def translations(old: Table) -> Iterator[tuple[Table, str]]:
    """The certificate in today's format, with a note for the user. A second one, if any, says less."""
    if old["version"] == 2:
        note = "This certificate is of version 2, and was translated before it was checked."
        yield version2.translated(old), note
        return
    migration = Migration(old)
    yield version2.translated(migration.certificate), migration.note
    if migration.doubt:
        cautious = Migration(old, cautious=True)
        yield version2.translated(cautious.certificate), cautious.note

"""What does this certificate prove?"""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import replace

import expressive
from expressive import checker
from expressive.analysis import check as checking
from expressive.analysis.result import Result
from expressive.api.arguments import Saved
from expressive.api.question import LATEX, Flag, Topic, question, theorem_if_asked
from expressive.errors import ExpressiveError
from expressive.inputs.files import File
from expressive.inputs.outputs import as_path, protect_input, write_file


@question(
    Topic.PROOFS,
    "check proof.json",
    certificate=Flag("A file saved with --certificate.", positional=True),
    coq=Flag("Also write the statement and its proof for Coq, to a file such as proof.v.", metavar="FILE"),
    latex=LATEX,
    printed=theorem_if_asked,
)
def check(certificate: File | Mapping[str, object] | Result, *, coq: Saved = None) -> expressive.Check:
    """Replay a certificate in the checker, and say what it proves.

    The certificate is a file, its JSON data, or a result.
    It is *valid* if the rules accept its evidence, and their facts imply its statement. One of an earlier
    version is translated first. `coq` is a file for the same proof in Coq.

    >>> from expressive import rank
    >>> found = check(rank(patches=4, templates=2, channels=2, pooling="product"))
    >>> found.valid, found.rules
    (True, ('cut', 'routing'))
    """
    if coq is None:
        return checking.check(_read_certificate(certificate))
    from expressive.coq.script import compile_command, script

    command = compile_command(as_path(coq))
    result = checking.check(_read_certificate(certificate))
    if not result.valid:
        return result
    write_file(coq, script(result.proof()))
    return replace(result, coq_command=command)


def _read_certificate(certificate: object) -> object:
    if isinstance(certificate, Result):
        return certificate.certificate()
    if not isinstance(certificate, str | os.PathLike):
        return certificate
    protect_input(certificate)
    try:
        return checker.load(certificate)
    except OSError as fault:
        raise ExpressiveError(f"{certificate}: cannot read the file: {fault.strerror}.") from None
    except ValueError as fault:
        raise ExpressiveError(f"{certificate}: not valid JSON: {fault}.") from None

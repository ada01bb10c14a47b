"""The exceptions, and how the library's replies become them."""

import linecache
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from wavejit._records import Dispatch


class Error(RuntimeError):
    """The base of wavejit's exceptions. The GPU stays usable after any of them."""


class InvalidError(Error, ValueError):
    """Bad options, code, source, arguments or sizes."""


class NotFoundError(Error, LookupError):
    """A module has no kernel of that name."""


class OutOfMemoryError(Error, MemoryError):
    """More than the GPU or the host has."""


class ClosedError(Error):
    """The GPU was closed."""


class FaultError(Error):
    """A kernel went wrong, as by a stray address or a failed assertion."""

    kind: str = ""
    #: The place in the kernel's source, if it has line tables.
    file: str | None = None
    line: int | None = None
    #: What the kernel tried to touch, for the kind "invalid address".
    address: int | None = None
    dispatch: "Dispatch | None" = None


class CheckError(FaultError):
    """Checking found errors. The attributes are those of the first, and `dispatch.findings` has all."""


_FAULT, _FINDINGS, _INTERRUPTED = 6, 7, 8
_PLAIN = {2: InvalidError, 3: NotFoundError, 4: OutOfMemoryError, 5: ClosedError}
_SHOWN_FINDINGS = 10


def error_of(reply: dict[str, Any]) -> BaseException:
    """Returns the exception for the reply of a call that failed."""
    status = reply["status"]
    if status == _FAULT:
        return _fault_of(reply)
    if status == _FINDINGS:
        return _check_error_of(reply)
    if status == _INTERRUPTED:
        return KeyboardInterrupt()
    return _PLAIN.get(status, Error)(reply["error"])


def _fault_of(reply: dict[str, Any]) -> FaultError:
    fault = reply["fault"]
    stack = fault["source"].split(", inlined at ") if fault["source"] else []
    last_words = reply.get("stderr", "").splitlines()[-1:]  # as of a failed assertion
    error = FaultError("\n".join([reply["error"], *_quote(stack), *last_words]))
    error.kind = fault["kind"]
    if error.kind == "invalid address":
        error.address = fault["address"]
    if stack:
        error.file, error.line = _place(stack[0])
    return error


def _check_error_of(reply: dict[str, Any]) -> CheckError:
    findings = reply["record"]["findings"]
    by_line: dict[tuple[str, ...], dict[str, Any]] = {}
    for found in findings:
        places = [*found.get("source", [found["pc"]]), *found.get("other", {}).get("source", [])]
        by_line.setdefault((found["kind"], *places), found)
    lines = [reply["error"] + ":"]
    for found in list(by_line.values())[:_SHOWN_FINDINGS]:
        lines.append(f"{found['kind']}: {found['detail']}, first in workgroup {tuple(found['workgroup'])}, wave {found['wave']}")
        lines += _quote(found.get("source", []))
        if other := found.get("other"):
            role = "The other access" if found["kind"] == "race" else "The load"
            lines += [f"{role} is by workgroup {tuple(other['workgroup'])}, wave {other['wave']}", *_quote(other.get("source", []))]
    error = CheckError("\n".join(lines))
    error.kind = findings[0]["kind"]
    if "source" in findings[0]:
        error.file, error.line = _place(findings[0]["source"][0])
    return error


def _place(position: str) -> tuple[str, int]:
    file, line, _column = position.rsplit(":", 2)
    return file, int(line)


def _quote(stack: list[str]) -> list[str]:
    """Shows positions, innermost first, as a traceback would."""
    lines = []
    for file, line in map(_place, reversed(stack)):
        lines.append(f'  File "{file}", line {line}')
        if text := linecache.getline(file, line).strip():
            lines.append("    " + text)
    return lines

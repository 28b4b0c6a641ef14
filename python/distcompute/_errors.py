"""The statuses as exceptions."""

from typing import Any


class Error(Exception):
    """`status` is the program's exit code, and `record` the command's record, if there is one."""

    status = 1

    def __init__(self, message: str, record: dict[str, Any] | None = None) -> None:
        super().__init__(message)
        self.record = record


class FailedError(Error):
    """The work went wrong."""


class RefusedError(Error, ValueError):
    """The arguments or the input are wrong."""

    status = 2


class StoppedError(Error):
    """A long run stopped with a checkpoint, and `--resume` goes on."""

    status = 75


def error_for(status: int, message: str, record: dict[str, Any] | None = None) -> Error:
    kind = {RefusedError.status: RefusedError, StoppedError.status: StoppedError}
    return kind.get(status, FailedError)(message, record)

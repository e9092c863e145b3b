"""The exceptions, by the C API's status."""


class Error(Exception):
    """The base of every refusal and failure."""


class InvalidError(Error, ValueError):
    """A model, an argument or an input is malformed or does not match."""


class UnsupportedError(Error):
    """The request is valid, but Tensmith cannot meet it."""


class OutOfMemoryError(Error, MemoryError):
    """The compiler or a run could not get its memory."""


class ToolchainError(Error):
    """The C compiler is missing or failed."""


class FileError(Error, OSError):
    """A file could not be read or written."""


# The numbers of tensmith/status.h.
_BY_STATUS: dict[int, type[Error]] = {
    1: InvalidError,
    2: UnsupportedError,
    4: OutOfMemoryError,
    5: ToolchainError,
    6: FileError,
}


def from_status(status: int, message: bytes) -> Error:
    """The exception that the extension raises for a failed call."""
    return _BY_STATUS.get(status, Error)(message.decode("utf-8", "backslashreplace"))

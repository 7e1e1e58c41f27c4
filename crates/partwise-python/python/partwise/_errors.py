"""The exceptions. Their messages are those of the command."""


class Error(Exception):
    """Why a query gave no answer."""


class QueryError(Error):
    """The question is wrong or unsupported."""


class InputError(Error):
    """An input is missing, broken or ambiguous."""


class ComputeError(Error):
    """A value cannot be computed: an overflow, or a cast that does not fit."""


class OutputError(Error):
    """The answer or a temporary file cannot be written."""

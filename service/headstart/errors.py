"""Errors whose message is written for the user: one line with the cause and the way out."""


class HeadstartError(Exception):
    """The command line prints it and exits with 2; the API answers with `http_status`."""

    http_status = 500


class InputError(HeadstartError):
    """A file, a setting or a request is wrong."""

    http_status = 400


class NotFoundError(HeadstartError):
    http_status = 404


class UnavailableError(HeadstartError):
    """Something that Headstart depends on is down, or refuses it."""

    http_status = 503


class Unreadable(ValueError):
    """A region cannot be scored. The message is the cause, which the report lists."""

"""The errors that a user can cause and mend. The command line prints them as one line."""


class ExofembaError(Exception):
    """Base of the errors whose message is meant for the user."""


class InputError(ExofembaError, ValueError):
    """A call, a target or an input file is wrong."""


class ServiceError(ExofembaError, OSError):
    """An archive could not be reached, or gave an unusable answer."""


class UnmeasurableError(ExofembaError, ValueError):
    """The light curve holds no usable data for this transit."""

"""The errors that spdcore raises on purpose. Their messages are written for users."""


class SpdnasError(Exception):
    """Base of every error whose message can be shown to a user as it is."""


class DataError(SpdnasError, ValueError):
    """The data cannot be read or used."""


class LimitError(DataError):
    """The data is larger than a configured limit."""


class SettingsError(SpdnasError, ValueError):
    """A setting or an architecture is invalid, or does not fit the data."""


class ModelFileError(SpdnasError, ValueError):
    """A file is not a model that this version can open."""


class MissingExtraError(SpdnasError, ImportError):
    """A feature needs an optional dependency that is not installed."""


class NumericalError(SpdnasError, ArithmeticError):
    """A computation on matrices failed."""


class NonFiniteError(NumericalError):
    """A matrix holds NaN or infinity."""


class NotPositiveDefiniteError(NumericalError):
    """A matrix has an eigenvalue that is not positive, at the precision in use."""


class NotConvergedError(NumericalError):
    """An iteration ended without the solution."""


class ComplexEigenvalueError(NumericalError):
    """The eigenvalue that was asked for is not real."""


class NonUniqueWarning(RuntimeWarning):
    """A problem has several solutions, at the precision in use. One of them was returned."""


class RunCancelledError(SpdnasError):
    """The caller's stop flag ended a run."""

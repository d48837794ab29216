"""The error for data that can be read in more than one way."""

from collections.abc import Sequence

from spdcore.data.samples._wording import listing
from spdcore.errors import DataError


class AmbiguousDataError(DataError):
    """The data has several readings. Giving `setting` one of `choices` settles it."""

    def __init__(self, cause: str, setting: str, choices: Sequence[str]) -> None:
        super().__init__(cause, setting, tuple(choices))
        self.cause = cause
        self.setting = setting
        self.choices = tuple(choices)

    def __str__(self) -> str:
        return f"{self.cause}; set {self.setting} to {listing(map(repr, self.choices), 'or')}"

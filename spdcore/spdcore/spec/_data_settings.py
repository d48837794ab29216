"""Settings that say how data is read, turned into matrices, repaired and split."""

from spdcore.spec._base import Spec


class DataSettings(Spec):
    """The `data` part of the settings."""

"""Smooths answers over time, from the past alone. Streams and recordings share it."""

import math

import numpy as np

from spdcore.data import Floats, Rows
from spdcore.errors import SettingsError

# Of the seconds. More adds to the delay, and removes hardly any more false changes.
_LEAD_TO_CHANGE = 0.4


class Steadier:
    """Takes one answer after another.

    The numbers become an exponential mean, as old on average as a plain one over `seconds`. The
    label follows Page's cumulative sum: it yields to a class whose lead in probability, summed over
    time, passes 0.4 × `seconds`. The likeliest class of a mean would still flicker at a tie.
    """

    def __init__(self, seconds: float, has_threshold: bool = False) -> None:
        """With a threshold, a window's whole vote goes to the class that it chose."""
        if not 0 < seconds < math.inf:
            raise SettingsError(f"steady answers need a time above 0 seconds, not {seconds:g}")
        self._seconds, self._has_threshold = seconds, has_threshold
        self._mean, self._leads, self._label = np.full(1, np.nan), np.zeros(1), 0

    def step(self, answer: Floats, chosen: int, elapsed: float) -> tuple[Floats, int]:
        """The steady answer and class. NaN in `elapsed` or for the `answer` starts afresh."""
        if math.isnan(elapsed + answer[0] + self._mean[0]):
            self._mean, self._leads, self._label = answer.copy(), np.zeros(len(answer)), chosen
            return answer, chosen
        self._mean = answer + math.exp(-2 * elapsed / self._seconds) * (self._mean - answer)
        votes = np.eye(len(answer))[chosen] if self._has_threshold else answer
        self._leads = np.maximum(0, self._leads + elapsed * (votes - votes[self._label]))
        # The margin keeps rounding in the times from deciding a tie.
        if self._leads.max() > _LEAD_TO_CHANGE * self._seconds * (1 - 1e-6):
            self._label, self._leads = int(self._leads.argmax()), np.zeros(len(answer))
        return self._mean.copy(), self._label

    def through(self, answers: Floats, chosen: Rows, elapsed: Floats) -> tuple[Floats, Rows]:
        """`step` for each row."""
        means, labels = zip(*map(self.step, answers, chosen, elapsed), strict=True)
        return np.array(means), np.array(labels)

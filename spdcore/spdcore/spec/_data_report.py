"""What `spdnas inspect` and an upload's reply say about a data set."""

from typing import Literal

from spdcore.spec._base import Spec


class Spread(Spec):
    """A figure over the samples."""

    min: float
    median: float
    max: float


class SetAside(Spec):
    """A sample that cannot be used."""

    index: int
    """Its position in the data set, from 0."""
    source: str | None = None
    """Its file or line, where it has one."""
    reason: str


class SessionCounts(Spec):
    """The usable samples of one subject in one session. A name that the data lacks is null."""

    subject: str | None
    session: str | None
    samples: int
    runs: int


class Question(Spec):
    """What a run refuses to guess. Giving `setting` one of the `choices` settles it."""

    cause: str
    setting: str
    choices: tuple[str, ...]


class DataReport(Spec):
    """A data set as it was understood. Only `samples` counts those that are set aside too."""

    layout: str
    """One sentence: where the samples were found and what they are."""
    kind: Literal["matrices", "signals"]
    shape: tuple[int | None, ...]
    """Of the samples as read, samples first. An axis whose length varies is null."""
    dtype: str
    sampling_rate: float | None
    samples: int
    classes: dict[str, int]
    groups: dict[str, int]
    split: dict[str, int]
    """The data's own parts."""
    matrix_size: int
    """Of the matrices that a network gets."""
    channels: int
    """Matrices per sample."""
    scale: Spread
    """Mean eigenvalue before any repair, in the data's units."""
    rank: Spread
    """Eigenvalues above rounding noise, before any repair."""
    condition: Spread | None
    """Condition number of the matrices of full rank, before any repair; null if there is none."""
    duplicates: int
    """Samples that exactly repeat an earlier one."""
    set_aside_count: int
    set_aside: tuple[SetAside, ...]
    """The first 100."""
    warnings: tuple[str, ...]
    channel_names: tuple[str, ...] = ()
    """Of a signal's channels or a matrix's rows, if the data names them."""
    task: Literal["classification", "regression"] = "classification"
    """What the labels call for."""
    target: Spread | None = None
    """The labels of a regression, whose `classes` are empty."""
    sessions: tuple[SessionCounts, ...] = ()
    labels_by_person: bool = False
    """Whether each of several groups has one label, as with a diagnosis."""
    questions: tuple[Question, ...] = ()
    """Those that a run with the same settings would stop at."""
    rows: int | None = None
    """A signal's channels or a matrix's rows, as read. Older reports lack it."""
    span: tuple[float, float] | None = None
    """The seconds of the first and last step of a signal of median length, if the rate is known."""

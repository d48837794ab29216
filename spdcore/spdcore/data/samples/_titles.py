"""What the name of a column or a channel says about it."""

import re

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[0-9]+|[^\W_]+")
_BOOKKEEPING = re.compile(
    r"|unnamed\d+|(sample|trial|epoch|row|frame|window|record)?(id|index|idx|no|nr|number)"
    r"|sample|trial|epoch|frame|counter|(date|unix)?time(stamp)?s?(s|ms|us|ns|secs?|seconds)?|date"
)
_EXPERIMENT = re.compile(
    r"labels?|class|target|subj(ect)?|participant|patient|session|group|run|block|split|condition"
    r"|sti\d+|stim|trigger|markers?|events?|status|onset"
)


def words_of(name: str) -> list[str]:
    """`trainIdx_2` is train, idx and 2."""
    return [word.lower() for word in _WORD.findall(name)]


def is_bookkeeping(name: str) -> bool:
    """Whether it counts or dates the samples."""
    return bool(_BOOKKEEPING.fullmatch("".join(words_of(name))))


def describes_samples(name: str) -> bool:
    """Whether it holds ids, times or facts of the experiment, rather than measurements."""
    words = words_of(name)
    return is_bookkeeping(name) or words[-1] == "id" or bool(_EXPERIMENT.fullmatch("".join(words)))

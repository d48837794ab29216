"""The names that people give to variables, columns, files and folders."""

import re
from typing import Literal

from spdcore.data.samples import PART_NAMES

NameRole = Literal["samples", "labels", "groups", "split"]

KNOWN_NAMES = {
    "labels": ("y", "label", "labels", "class", "classes", "target", "targets", "classlabel"),
    "groups": (
        *("groups", "group", "subject", "subjects", "subjectid", "subjectids", "subj"),
        *("participant", "participants", "patient", "patients", "session", "sessions"),
    ),
    "split": ("split", "splits"),
    "rate": ("samplingrate", "samplerate", "sfreq", "srate", "fs"),
}

_PART = "|".join(sorted(PART_NAMES, key=len, reverse=True))
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[0-9]+|[^\W_]+")
_GLUED = re.compile(rf"(x|y|data|labels?|)({_PART})(x|y|data|labels?|idx|ind|set|)")


def key_of(name: str) -> str:
    """A name's last component, without case or punctuation: `eeg.Subject_ID` is `subjectid`."""
    return re.sub(r"[\W_]", "", name.rpartition(".")[2]).lower()


def take_part(name: str) -> tuple[str | None, str]:
    """The part that a name mentions, and the name without it: `X_train` gives train and `x`."""
    part, components = None, []
    for component in name.split("."):
        words = []
        for word in map(str.lower, _WORD.findall(component)):
            if part is None and (match := _GLUED.fullmatch(word)):
                part, word = PART_NAMES[match[2]], match[1] + match[3]
            words.append(word)
        components.append("_".join(filter(None, words)))
    return part, ".".join(filter(None, components))

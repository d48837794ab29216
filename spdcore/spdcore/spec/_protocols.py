"""The folds of an evaluation's protocol, each as the settings of a split."""

from typing import Any, NamedTuple

from spdcore.errors import SettingsError
from spdcore.spec._data_report import DataReport, SessionCounts
from spdcore.spec._study import Study

ONLY_SUBJECT = "all"
_WITHIN_FOLDS, _FEWEST_PER_FOLD = 5, 3


class ProtocolFold(NamedTuple):
    subject: str | None
    session: str | None
    split: dict[str, Any]


def protocol_folds(study: Study, report: DataReport) -> tuple[list[ProtocolFold], dict[str, str]]:
    """And why it skips a subject or a session."""
    by_subject: dict[str | None, list[SessionCounts]] = {}
    # Reports of format 1 know the groups alone.
    older = [
        SessionCounts(subject=name, session=None, samples=n, runs=1)
        for name, n in report.groups.items()
    ]
    for own in report.sessions or older:
        by_subject.setdefault(own.subject, []).append(own)
    if len(by_subject) > 1:
        by_subject.pop(None, None)
    folds, skipped = [], {}
    for subject, sessions in by_subject.items():
        name, own_data = subject or ONLY_SUBJECT, {"groups": [subject]} if subject else {}
        named = [own.session for own in sessions if own.session]
        if study.protocol == "cross-subject":
            folds.append(ProtocolFold(name, None, {"test_groups": [subject]}))
        elif study.protocol == "within-session":
            for own in (own for own in sessions if own.session or not named):
                count = study.folds or _WITHIN_FOLDS
                count = min(count, own.runs) if own.runs > 1 else count
                if own.samples < _FEWEST_PER_FOLD * count:
                    skipped["/".join(filter(None, [name, own.session]))] = (
                        f"has only {own.samples} samples"
                    )
                    continue
                split = own_data | {
                    "sessions": [own.session] if own.session else [],
                    "folds": count,
                }
                folds += [
                    ProtocolFold(name, own.session, split | {"fold": k}) for k in range(count)
                ]
        elif len(named) < 2:
            skipped[name] = "has only one session"
        else:
            folds += [ProtocolFold(name, own, own_data | {"test_sessions": [own]}) for own in named]
    if not folds or (study.protocol == "cross-subject" and len(folds) < 2):
        needs = {
            "cross-subject": "two subjects or more, which data.read.groups names",
            "cross-session": "a subject with two sessions or more, which data.read.sessions names",
            "within-session": f"a session with {_FEWEST_PER_FOLD} samples for each fold",
        }
        raise SettingsError(f"the protocol {study.protocol} needs {needs[str(study.protocol)]}")
    return folds, skipped

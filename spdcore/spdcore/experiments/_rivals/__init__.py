"""The field's usual pipelines, and any of the user's, scored on a run's split."""

from spdcore.experiments._rivals._run import run_rival

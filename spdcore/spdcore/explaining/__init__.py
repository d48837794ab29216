"""What a model rests on: things are taken away from samples, and its loss is watched. No torch."""

from spdcore.explaining._explain import Case, explain_cases, most_samples

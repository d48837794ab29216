"""What the process that trainers are forked from loads, so that no run has to."""

import gc
from importlib import import_module

gc.disable()
for _name in ("spdnas_worker.trainer", "spdcore.experiments", "sklearn.linear_model"):
    import_module(_name)
# A collection in a trainer would otherwise write to all these objects, and so copy their pages.
gc.freeze()
gc.enable()

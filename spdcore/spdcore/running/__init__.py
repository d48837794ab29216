"""What any long job needs: its journal, its time, its progress and its processes."""

from spdcore.running._budget import (
    AS_PUBLISHED,
    FOR_MATRICES,
    FOR_SIGNALS,
    FOR_TRAINING,
    GIVEN_SHARE_OF_REFITS,
    HEATS_SHARE,
    LAYER_SHARES,
    LINEAR_SHARE_OF_BASELINES,
    PASSES_SHARE,
    AutoPlan,
    Clock,
    closing_seconds,
    fit_seconds,
    heat_deadlines,
    longest_step,
)
from spdcore.running._journal import Journal, Report
from spdcore.running._monitor import Monitor, StopFlag
from spdcore.running._pool import Heartbeat, Pool, Work, open_pool, run_remembered
from spdcore.running._threads import quiet_blas, set_for_a_run, use_threads

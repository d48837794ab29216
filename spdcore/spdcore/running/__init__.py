"""What any long job needs: its journal, its progress, its threads and its processes."""

from spdcore.running._journal import Journal, Report
from spdcore.running._monitor import Heartbeat, Monitor, OutOfTimeError, StopFlag
from spdcore.running._pool import Pool, Work, open_pool
from spdcore.running._threads import (
    quiet_blas,
    run_threads,
    set_for_a_run,
    sharing_cores,
    use_threads,
)

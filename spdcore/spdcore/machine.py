"""The memory and cores that this process may use, which a container or a scheduler may limit."""

import math
import os
import resource
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

import psutil

from spdcore.errors import LimitError

_MEMBERSHIPS, _CGROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


def usable_memory() -> int:
    """In bytes."""
    limits = [*_settings("memory", "memory.max"), *_settings("memory", "memory.limit_in_bytes")]
    limits.append(str(resource.getrlimit(resource.RLIMIT_AS)[0]))
    return min([psutil.virtual_memory().total, *(int(own) for own in limits if own.isdecimal())])


def usable_cores() -> int:
    quotas = [own.split() for own in _settings("cpu", "cpu.max")]
    older = _settings("cpu", "cpu.cfs_quota_us"), _settings("cpu", "cpu.cfs_period_us")
    quotas += map(list, zip(*older, strict=True))
    counts = [math.ceil(int(quota) / int(period)) for quota, period in quotas if quota.isdecimal()]
    if hasattr(os, "sched_getaffinity"):
        counts.append(len(os.sched_getaffinity(0)))
    return min([os.cpu_count() or 1, *counts])


def require_memory(needed: float, what: str, advice: str) -> None:
    if needed > (usable := usable_memory()):
        raise LimitError(
            f"{what} would take about {needed / 1e9:,.1f} GB of memory, and this machine allows "
            f"{usable / 1e9:,.1f} GB; {advice}"
        )


def _settings(controller: str, name: str) -> Iterator[str]:
    """Of this process's control group and of all above it, in either version of cgroups."""
    for line in _MEMBERSHIPS.read_text().splitlines() if _MEMBERSHIPS.exists() else ():
        _, controllers, path = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            group = PurePosixPath(path.lstrip("/"))
            files = (_CGROUPS / controllers / own / name for own in (group, *group.parents))
            yield from (file.read_text().strip() for file in files if os.access(file, os.R_OK))

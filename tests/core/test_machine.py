import pytest

from spdcore import machine


@pytest.mark.parametrize(
    ("memberships", "files"),
    [
        ("0::/", {"memory.max": "1000000", "cpu.max": "50000 100000"}),
        (
            "0::/job/step",
            {"job/step/memory.max": "max", "job/memory.max": "1000000", "job/cpu.max": "1 1"},
        ),
        (
            "4:memory:/docker/abc\n2:cpu,cpuacct:/docker/abc",
            {
                "memory/memory.limit_in_bytes": "1000000",
                "cpu,cpuacct/cpu.cfs_quota_us": "100000",
                "cpu,cpuacct/cpu.cfs_period_us": "100000",
            },
        ),
    ],
    ids=["a container", "a scheduler's outer group", "version 1"],
)
def test_the_limits_of_control_groups_count(memberships, files, tmp_path, monkeypatch):
    monkeypatch.setattr(machine, "_MEMBERSHIPS", tmp_path / "cgroup")
    monkeypatch.setattr(machine, "_CGROUPS", tmp_path)
    assert machine.usable_memory() > 10**6

    for name, text in (files | {"cgroup": memberships}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert (machine.usable_memory(), machine.usable_cores()) == (10**6, 1)

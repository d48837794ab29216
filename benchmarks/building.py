"""The time to compile the kernels for `make run`, against that for a wheel. Needs CMake."""

import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import pybind11

from measuring import heading, report

SOURCE = Path(__file__).parents[1] / "spdcore/csrc"


def compiling_seconds(for_this_machine: bool) -> float:
    options = {
        "CMAKE_BUILD_TYPE": "Release",
        "Python_EXECUTABLE": sys.executable,
        "pybind11_DIR": pybind11.get_cmake_dir(),
        "SPDNAS_THIS_MACHINE": for_this_machine,
    }
    with TemporaryDirectory() as folder:
        started = time.perf_counter()
        for arguments in (
            ["-S", SOURCE, "-B", folder, *(f"-D{key}={value}" for key, value in options.items())],
            ["--build", folder, f"-j{os.cpu_count()}"],
        ):
            subprocess.run(["cmake", *arguments], check=True, stdout=subprocess.DEVNULL)
        return time.perf_counter() - started


def main() -> None:
    heading("Compiling")
    one, every = compiling_seconds(True), compiling_seconds(False)
    detail = f"{one:.0f} against {every:.0f} s"
    report("For this machine alone", every / one, "×", at_least=2.5, detail=detail)


if __name__ == "__main__":
    main()

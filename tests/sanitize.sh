#!/usr/bin/env bash
# Builds the kernels with AddressSanitizer and UBSan into a copy of the package, and tests that.
set -euo pipefail
cd "$(dirname "$0")/.."
python=$(realpath --no-symlinks "${PYTHON:-.venv/bin/python}")
build=$PWD/build/sanitize

cmake -S spdcore/csrc -B "$build/cmake" -DSPDNAS_SANITIZE=ON -DPython_EXECUTABLE="$python" \
  -Dpybind11_DIR="$("$python" -m pybind11 --cmakedir)"
cmake --build "$build/cmake" --parallel 2
rm -rf "$build/package"
mkdir "$build/package"
cp -r spdcore/spdcore "$build/package"
cmake --install "$build/cmake" --prefix "$build/package"

# -S leaves out the editable install's import hook, which would load the ordinary kernels.
packages=$("$python" -c 'import sysconfig; print(sysconfig.get_path("purelib"))')
# Python itself is not built with ASan, so the runtime must come first, and leaks are Python's.
CI=true PYTHONPATH=$build/package:$packages ASAN_OPTIONS=detect_leaks=0 \
  LD_PRELOAD="$(gcc -print-file-name=libasan.so) $(gcc -print-file-name=libstdc++.so)" \
  "$python" -S -m pytest --capture=sys tests/core/test_{eigh,kernels,spectral,triangles,view_kernels}.py

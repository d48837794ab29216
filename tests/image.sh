#!/usr/bin/env bash
# Builds the image without a Docker engine or a registry, and runs the Compose file's commands in it.
# Needs root, buildah and debootstrap. docs/deployment.md lists the variables.
set -euo pipefail
cd "$(dirname "$0")/.."

python=${PYTHON:-python3}
store=${IMAGE_STORE:-${XDG_CACHE_HOME:-$HOME/.cache}/spdnas-image}
buildah=(buildah --root "$store/layers" --runroot "$store/run" --storage-driver vfs)
export BUILDAH_ISOLATION=chroot PATH=$PWD/build/tools/bin:$PATH # where .ci/run puts docker-compose
mkdir -p "$store"

# What python:3.11-slim-bookworm offers, from Debian's packages.
if ! "${buildah[@]}" inspect --type image localhost/stand-in &>/dev/null; then
  container=$("${buildah[@]}" from scratch)
  root=$("${buildah[@]}" mount "$container")
  debootstrap --variant=minbase --include=python-is-python3,python3-venv,libpython3-dev \
    bookworm "$root" ${DEBIAN_MIRROR:+"$DEBIAN_MIRROR"}
  rm "$root"/var/cache/apt/archives/*.deb
  # Its pip uses the index and the authorities that ours does.
  cp "${PIP_CERT:-/etc/ssl/certs/ca-certificates.crt}" "$root/etc/pip.crt"
  index=${PIP_INDEX_URL:-$("$python" -m pip config get global.index-url 2>/dev/null || true)}
  printf '[global]\ncert = /etc/pip.crt\n%s\n' "${index:+index-url = $index}" >"$root/etc/pip.conf"
  "${buildah[@]}" config --env PATH=/usr/sbin:/usr/bin "$container"
  "${buildah[@]}" commit --rm "$container" localhost/stand-in
fi

options=(--layers --pull-never --build-arg BASE=localhost/stand-in --tag localhost/spdnas)
if [[ -n ${TORCH_WHEELS:-} ]]; then
  options+=(--volume "$(realpath "$TORCH_WHEELS"):/mnt:ro")
  options+=(--build-arg "TORCH_SOURCE=--no-index --find-links /mnt")
fi
previous=$("${buildah[@]}" images --quiet localhost/spdnas 2>/dev/null || true)
"${buildah[@]}" build "${options[@]}" .
# With vfs each layer is a whole copy, of gigabytes.
if [[ -n $previous && $previous != $("${buildah[@]}" images --quiet localhost/spdnas) ]]; then
  "${buildah[@]}" rmi "$previous"
fi

container=$("${buildah[@]}" from --pull-never localhost/spdnas)
trap '"${buildah[@]}" rm "$container"' EXIT
# Under CI a test that lacks a program fails rather than skips.
CI=true SPDNAS_TEST_CONTAINER=$container SPDNAS_TEST_BUILDAH=$(printf '%q ' "${buildah[@]}") \
  "$python" -m pytest tests/service/test_compose.py::test_each_command_and_health_check_runs_as_installed

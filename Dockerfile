FROM python:3.11-slim-bookworm AS build
RUN apt-get update && apt-get install -y --no-install-recommends g++ make
RUN python -m venv /opt/spdnas
ENV PATH=/opt/spdnas/bin:$PATH PIP_NO_CACHE_DIR=1
WORKDIR /source

# torch first and from the CPU index: the default wheel brings gigabytes of GPU libraries.
COPY constraints.txt ./
RUN pip install --constraint constraints.txt --no-deps \
    --index-url https://download.pytorch.org/whl/cpu torch

ARG EXTRAS=postgres,s3
COPY pyproject.toml README.md ./
COPY spdcore spdcore
COPY backend backend
COPY worker worker
COPY dashboard dashboard
RUN pip install --constraint constraints.txt ".[$EXTRAS]"

FROM python:3.11-slim-bookworm
RUN apt-get update && apt-get install -y --no-install-recommends libgomp1 \
    && rm -rf /var/lib/apt/lists/*
# A new named volume takes its owner from this folder.
RUN useradd --create-home --uid 10001 spdnas && install -d -o spdnas -g spdnas /files
COPY --from=build /opt/spdnas /opt/spdnas
ENV PATH=/opt/spdnas/bin:$PATH
USER spdnas
WORKDIR /home/spdnas
# Without the compiled kernels the package would still run, only slowly.
RUN spdnas --version | grep native
CMD ["spdnas", "--help"]

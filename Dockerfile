# Debian, with Python and its headers.
ARG BASE=python:3.11-slim-bookworm

FROM $BASE AS environment
ENV PATH=/opt/spdnas/bin:$PATH PIP_NO_CACHE_DIR=1
RUN apt-get update && apt-get install -y --no-install-recommends libgomp1 \
    && rm -rf /var/lib/apt/lists/* && python -m venv /opt/spdnas

# The kernels and the dependencies take minutes each, so a change of Python code redoes neither.
FROM environment AS package
RUN apt-get update && apt-get install -y --no-install-recommends g++ make \
    && pip install cmake pybind11
COPY spdcore/csrc /csrc
RUN cmake -S /csrc -B /build -DCMAKE_BUILD_TYPE=Release -Dpybind11_DIR="$(pybind11-config --cmakedir)" \
        -DPython_EXECUTABLE=/opt/spdnas/bin/python \
    && cmake --build /build --parallel "$(nproc)" && cmake --install /build --strip --prefix /source/spdcore
ARG EXTRAS=postgres,s3
COPY . /source
RUN cd /source && pip install --no-deps --root /installed --config-settings=wheel.cmake=false . \
    && python -c "import tomllib; project = tomllib.load(open('pyproject.toml', 'rb'))['project']; \
extras = [project['optional-dependencies'][name] for name in '$EXTRAS'.split(',') if name]; \
print(*sum(extras, project['dependencies']), sep='\n')" > requirements.txt

FROM environment
# A new named volume takes its owner from this folder.
RUN useradd --create-home --uid 10001 spdnas && install -d -o spdnas -g spdnas /files
WORKDIR /home/spdnas
CMD ["spdnas", "--help"]
COPY --from=package /source/requirements.txt /source/constraints.txt /opt/spdnas/
# pip's options for finding a CPU build of torch. PyPI's brings gigabytes of GPU libraries.
ARG TORCH_SOURCE="--index-url https://download.pytorch.org/whl/cpu"
RUN cd /opt/spdnas && pip install --constraint constraints.txt --no-deps $TORCH_SOURCE torch \
    && pip install --constraint constraints.txt --requirement requirements.txt
USER spdnas
COPY --from=package /installed/opt/spdnas /opt/spdnas
# Without the compiled kernels the package would still run, only slowly.
RUN spdnas --version | grep native

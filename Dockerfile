# Any Debian with Python 3.11 or later and libstdc++, which RE2 needs, will do as BASE_IMAGE.
# BUILD_IMAGE must have the same Python. With gcc in it, the code that reviews run is compiled.
ARG BASE_IMAGE
ARG BUILD_IMAGE=${BASE_IMAGE:-python:3.13}

FROM ${BUILD_IMAGE} AS build
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_ROOT_USER_ACTION=ignore
WORKDIR /src
# The environment gets no pip of its own. pip compiles the bytecode, which a read-only root could not keep.
RUN python -m venv --without-pip /opt/kubegraft
COPY requirements requirements
RUN python -m pip --python /opt/kubegraft/bin/python install --quiet \
    --require-hashes --no-deps --only-binary :all: --requirement requirements/runtime.txt
RUN python -m venv --without-pip /opt/mypyc \
    && python -m pip --python /opt/mypyc/bin/python install --quiet --no-compile \
    --require-hashes --no-deps --only-binary :all: --requirement requirements/compile.txt
COPY pyproject.toml README.md LICENSE ./
COPY webhook webhook
RUN python -m pip wheel --quiet --no-deps --wheel-dir dist . \
    && python -m pip --python /opt/kubegraft/bin/python install --quiet --no-deps --no-index dist/*.whl
COPY scripts/compile.py .
# Not in site-packages itself, where mypy would take the libraries for our own source.
RUN if command -v gcc; then /opt/mypyc/bin/python compile.py webhook && cd webhook \
    && find kubegraft -name '*.so' | xargs cp --parents --target-directory /opt/kubegraft/lib/python3*/site-packages; \
    else echo "BUILD_IMAGE has no gcc, so kubegraft will run from its source, more slowly"; fi

FROM ${BASE_IMAGE:-python:3.13-slim}
# The official images ship the standard library without bytecode.
RUN python -c "import compileall, re, sysconfig; compileall.compile_dir(sysconfig.get_path('stdlib'), quiet=2, rx=re.compile('/(test|idlelib|lib2to3|site-packages)/'))"
LABEL org.opencontainers.image.title=kubegraft org.opencontainers.image.licenses=Apache-2.0
COPY --from=build /opt/kubegraft /opt/kubegraft
ENV PATH=/opt/kubegraft/bin:$PATH
USER 65532:65532
# A missing system library fails the build, and not the rollout.
RUN python -c "import kubegraft.server.process, kubegraft.server.app, kubegraft.cluster.manager"
EXPOSE 8443 8080
ENTRYPOINT ["kubegraft"]
CMD ["serve", "--address=0.0.0.0"]

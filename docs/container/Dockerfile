# From the top of the repository: docker build -f docs/container/Dockerfile -t hamkeep .
ARG BASE=python:3.11-slim

FROM ${BASE} AS build
WORKDIR /source
COPY pyproject.toml requirements.lock README.md LICENSE ./
COPY agent agent
COPY plugins plugins
RUN python3 -m venv /opt/hamkeep && /opt/hamkeep/bin/pip install --no-cache-dir -c requirements.lock .

FROM ${BASE}
COPY --from=build /opt/hamkeep /opt/hamkeep
RUN useradd --uid 10001 --user-group --home-dir /data --no-create-home --no-log-init hamkeep \
    && install -d -o hamkeep -g hamkeep -m 700 /data
ENV PATH=/opt/hamkeep/bin:$PATH \
    HAMKEEP_CONFIG=/data/config.toml \
    XDG_STATE_HOME=/data/state \
    PYTHON_KEYRING_BACKEND=keyring.backends.fail.Keyring
USER 10001:10001
VOLUME /data
WORKDIR /data
HEALTHCHECK --interval=5m --timeout=2m --start-period=30m CMD ["hamkeep", "status"]
ENTRYPOINT ["hamkeep"]
CMD ["run"]

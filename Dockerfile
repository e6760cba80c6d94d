# docker build -t firth .                             the server, with the built-in model
# docker build -t firth-trainer --target trainer .    every command, with the training libraries

FROM python:3.11-slim AS source
WORKDIR /src
COPY . .
RUN python -m venv --without-pip /opt/firth
ENV PIP_PYTHON=/opt/firth/bin/python PIP_CONSTRAINT=/src/constraints.txt PIP_NO_CACHE_DIR=1

FROM source AS serving-packages
RUN pip install .

FROM source AS training-packages
RUN pip install ".[parquet,train]"

FROM python:3.11-slim AS base
# Two users, so that the server cannot write to the models.
RUN useradd --uid 10001 --no-create-home server \
 && useradd --uid 10002 --no-create-home trainer \
 && install -d -o server /var/cache/firth \
 && install -d -o trainer /models
# A new volume that is mounted here starts with this file.
COPY --chown=trainer core/firth/builtin.firth /models/
ENV PATH=/opt/firth/bin:$PATH
ENTRYPOINT ["firth"]

FROM base AS trainer
COPY --from=training-packages /opt/firth /opt/firth
ENV NUMBA_CACHE_DIR=/tmp/numba
USER 10002
WORKDIR /models
CMD ["train", "--help"]

FROM base AS server
COPY --from=serving-packages /opt/firth /opt/firth
ENV FIRTH_HOST=0.0.0.0 FIRTH_PORT=8000 FIRTH_CACHE=/var/cache/firth FIRTH_MODELS=/models
ENV NUMBA_CACHE_DIR=/var/cache/firth/kernels
USER 10001
VOLUME /var/cache/firth
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=5s --start-period=60s \
  CMD ["python", "-c", "import http.client, os; c = http.client.HTTPConnection('127.0.0.1', os.environ['FIRTH_PORT']); c.request('GET', '/readyz'); raise SystemExit(c.getresponse().status != 200)"]
CMD ["serve"]

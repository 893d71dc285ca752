ARG BASE=python:3.13-slim

FROM ${BASE} AS build
WORKDIR /src
COPY pyproject.toml constraints.txt README.md ./
COPY service service
RUN python3 -m venv /opt/qgp \
    && /opt/qgp/bin/pip install --no-cache-dir --constraint constraints.txt .

FROM ${BASE}
# Parquet files may name a time zone such as US/Eastern, which Arrow looks up in the system's database.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends tzdata-legacy \
    && rm -rf /var/lib/apt/lists/*
RUN useradd --uid 10001 --create-home qgp && install --directory --owner qgp /data
COPY --from=build /opt/qgp /opt/qgp
ENV PATH=/opt/qgp/bin:$PATH QGP_DATA_DIR=/data
USER 10001
RUN python -c "import pyarrow as pa; pa.array([0], pa.timestamp('s', 'US/Eastern')).cast(pa.string())"
WORKDIR /data
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=15s --timeout=5s --start-period=30s \
    CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8000); c.request('GET', '/health'); assert c.getresponse().status == 200"]
CMD ["qgp", "serve", "--host", "0.0.0.0"]

# docker build -t deixis .                     (the cpu target)
# docker build -t deixis:gpu --target gpu .

ARG BASE=python:3.12-slim

FROM ${BASE} AS build-cpu
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
# --group needs pip 25.1.
RUN python3 -m venv /opt/deixis && /opt/deixis/bin/pip install "pip>=25.1"
WORKDIR /source
COPY . .
RUN /opt/deixis/bin/pip install ".[redis]"

FROM build-cpu AS build-gpu
# The CPU and GPU wheels hold the same files, so the first must go before the second comes.
RUN /opt/deixis/bin/pip uninstall --yes onnxruntime && /opt/deixis/bin/pip install --group gpu

# With no network the build goes on, and the server then refuses photographs.
FROM build-cpu AS weights
RUN mkdir /weights && (/opt/deixis/bin/deixis download photos --photo-weights /weights || true) \
    && chmod -R a+rX /weights

FROM ${BASE} AS runtime
COPY --from=weights /weights /opt/photo-weights
RUN useradd --uid 10001 --no-create-home deixis && install -d -o deixis -m 700 /data
ENV PATH=/opt/deixis/bin:$PATH DEIXIS_HOST=0.0.0.0 DEIXIS_PORT=8000 DEIXIS_DATA_DIR=/data \
    DEIXIS_PHOTO_WEIGHTS=/opt/photo-weights
USER 10001
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=5s --start-period=30s CMD ["python", "-c", \
    "import http.client, os; \
    server = http.client.HTTPConnection('127.0.0.1', int(os.environ['DEIXIS_PORT'])); \
    server.request('GET', '/readyz'); \
    raise SystemExit(server.getresponse().status != 200)"]
ENTRYPOINT ["deixis"]
CMD ["serve"]

FROM runtime AS gpu
COPY --from=build-gpu /opt/deixis /opt/deixis
ENV DEIXIS_DEVICE=cuda NVIDIA_VISIBLE_DEVICES=all NVIDIA_DRIVER_CAPABILITIES=compute,utility

FROM runtime AS cpu
COPY --from=build-cpu /opt/deixis /opt/deixis

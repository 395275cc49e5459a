FROM python:3.15-slim-bookworm AS base
ENV PATH=/opt/mixwell/venv/bin:$PATH \
    MIXWELL_CACHE_DIR=/opt/mixwell/cache \
    PYTHONUNBUFFERED=1


FROM base AS build
WORKDIR /source
RUN python -m venv /opt/mixwell/venv
COPY pyproject.toml constraints.txt README.md ./
COPY service service
COPY workers workers
COPY stan stan
RUN pip install --no-cache-dir --constraint constraints.txt .
# Installs CmdStan and Redis and compiles the model, then drops what only compiling needs.
RUN mixwell setup \
    && cd "$MIXWELL_CACHE_DIR" \
    && rm -rf downloads tools/cmdstan-*/libexec tools/cmdstan-*/lib/gcc tools/cmdstan-*/include \
        tools/cmdstan-*/*-conda-linux-gnu tools/cmdstan-*/bin/cmdstan/stan \
    && chmod -R a+rX .


FROM base
# LightGBM needs libgomp. tini reaps the processes that ended jobs leave to it.
# The fonts draw labels in PNG charts: Latin, Arabic and others, then Chinese, Japanese and Korean.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends libgomp1 tini \
        fonts-noto-core fonts-wqy-microhei \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home mixwell \
    && install --directory --owner mixwell --mode 700 /data
COPY --from=build /opt/mixwell /opt/mixwell
USER 10001
WORKDIR /data
ENV MIXWELL_DATA_DIR=/data
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=5s --start-period=30s \
    CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8000); c.request('GET', '/healthz'); exit(c.getresponse().status != 200)"]
ENTRYPOINT ["tini", "--", "mixwell"]
CMD ["serve", "--host", "0.0.0.0"]

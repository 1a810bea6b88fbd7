FROM python:3.13-slim AS build
# Optional parts, comma-separated: postgres, dask, s3.
ARG EXTRAS=""
WORKDIR /source
COPY pyproject.toml requirements.lock README.md ./
COPY app app
COPY core core
RUN python -m venv /opt/logitd \
    && /opt/logitd/bin/pip install --no-cache-dir --constraint requirements.lock \
        ".${EXTRAS:+[$EXTRAS]}"

FROM python:3.13-slim
RUN useradd --uid 10001 --create-home logitd && install -d -o logitd -g logitd /models
COPY --from=build /opt/logitd /opt/logitd
# Beyond loopback, the service starts only with LOGITD_API_KEYS or LOGITD_ALLOW_NO_KEYS.
ENV PATH=/opt/logitd/bin:$PATH LOGITD_HOST=0.0.0.0 LOGITD_PORT=8000 LOGITD_STORE=/models
USER 10001
WORKDIR /home/logitd
VOLUME /models
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=5s --start-period=10s CMD \
    python -c "import httpx; httpx.get('http://127.0.0.1:$LOGITD_PORT/healthz', trust_env=False).raise_for_status()"
CMD ["logitd", "serve"]

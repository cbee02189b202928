FROM python:3.12-slim-bookworm AS build
COPY . /source
RUN python -m venv /opt/specsort \
    && /opt/specsort/bin/pip install --no-cache-dir --constraint /source/constraints.txt "/source[dask,postgres]"

FROM python:3.12-slim-bookworm
RUN apt-get update \
    && apt-get install --yes --no-install-recommends libaravis-0.8-0 libusb-1.0-0 \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --user-group --no-create-home --home-dir /data specsort \
    && install --directory --owner specsort --group specsort --mode 0700 /data /cache
COPY --from=build /opt/specsort /opt/specsort
# Numba compiles for the processor that it runs on, so the cache is filled at the first start.
ENV PATH=/opt/specsort/bin:$PATH \
    NUMBA_CACHE_DIR=/cache \
    SPECSORT_DATA_DIR=/data \
    SPECSORT_HOST=0.0.0.0
USER 10001
WORKDIR /data
VOLUME ["/data", "/cache"]
EXPOSE 8000
ENTRYPOINT ["specsort"]
CMD ["serve"]

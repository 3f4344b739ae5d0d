# From the repository's root: docker build -f deploy/Dockerfile -t clinorm:0.2.0 .
FROM python:3.13-slim-bookworm AS build
# --build-arg PACKAGE=".[encoder]" makes an image for models that use a sentence encoder.
ARG PACKAGE=.
WORKDIR /source
COPY . .
RUN python -m venv /opt/clinorm \
    && /opt/clinorm/bin/pip install --no-cache-dir --constraint constraints.txt "$PACKAGE"
# Compiles the kernels for each generation of processor. A container takes the newest that it can run.
RUN /opt/clinorm/bin/python deploy/precompile.py

FROM python:3.13-slim-bookworm
RUN useradd --uid 10001 --user-group --no-create-home --shell /usr/sbin/nologin clinorm \
    && install -d -o clinorm -g clinorm -m 700 /var/lib/clinorm/models /var/lib/clinorm/desk
COPY --from=build /opt/clinorm /opt/clinorm
# A kernel that the image lacks is compiled on first use, and kept in NUMBA_CACHE_DIR.
ENV PATH=/opt/clinorm/bin:$PATH \
    PYTHONUNBUFFERED=1 \
    NUMBA_CACHE_DIR=/tmp/numba \
    CLINORM_MODELS=/var/lib/clinorm/models
USER 10001:10001
WORKDIR /var/lib/clinorm
ENTRYPOINT ["clinorm"]
CMD ["worker"]

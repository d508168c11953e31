FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo install --locked --path . --root /usr/local

FROM debian:bookworm-slim
RUN apt-get update \
    && apt-get install --yes --no-install-recommends bubblewrap ca-certificates curl git tini \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --system --create-home --home-dir /var/lib/bugjury bugjury
COPY --from=build /usr/local/bin/bugjury /usr/local/bin/
USER bugjury
ENV BUGJURY_DATA_DIR=/var/lib/bugjury BUGJURY_LISTEN=0.0.0.0:8080
VOLUME /var/lib/bugjury
EXPOSE 8080
HEALTHCHECK CMD ["curl", "--fail", "--silent", "--noproxy", "*", "http://127.0.0.1:8080/healthz"]
# Tini reaps the helpers that git leaves behind.
ENTRYPOINT ["tini", "--", "bugjury"]
CMD ["serve"]

# The server on PostgreSQL. Put POSTGRES_PASSWORD and bugjury's own variables in .env beside this.
name: bugjury

services:
  bugjury:
    build: ..
    env_file: .env
    environment:
      BUGJURY_DATABASE_URL: postgres://bugjury:${POSTGRES_PASSWORD:?set it in .env, to letters and digits}@postgres/bugjury
    ports:
      - 127.0.0.1:8080:8080
    volumes:
      - data:/var/lib/bugjury
    depends_on:
      postgres:
        condition: service_healthy
    restart: unless-stopped
    stop_grace_period: 30s

  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: bugjury
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=bugjury]
      interval: 5s
    restart: unless-stopped

volumes:
  data:
  postgres:

# Postgres, a hub, and an edge box with simulated instruments. docs/deployment.md has the steps.
name: specsort

x-specsort: &specsort
  build: .
  restart: unless-stopped
  init: true
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  # Requests in hand get 20 seconds.
  stop_grace_period: 30s
  healthcheck:
    test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/health', timeout=5)"]
    interval: 10s
    timeout: 10s
    # The first start compiles kernels.
    start_period: 5m

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: specsort
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?put a password in .env}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, which the server of the first set-up does not offer.
      test: [CMD, pg_isready, --host, 127.0.0.1, --port, "5432", --username, specsort]
      interval: 5s

  hub:
    <<: *specsort
    command: [serve]
    environment:
      SPECSORT_DATABASE_URL: postgresql://specsort@postgres:5432/specsort
      # Apart from the URL, so that it may hold any character.
      PGPASSWORD: ${POSTGRES_PASSWORD:?put a password in .env}
      SPECSORT_API_KEY: ${HUB_KEY:?put the hub's first key in .env}
      SPECSORT_BOX_KEYS: '{"simulated": "${BOX_KEY:?put the box key in .env}"}'
      SPECSORT_ALLOWED_HOSTS: '["hub"]'
    ports: ["127.0.0.1:8000:8000"]
    volumes:
      - hub:/data
      - hub-cache:/cache
    depends_on:
      postgres: {condition: service_healthy}

  # A box does not wait for its hub: it measures, and forwards when it can.
  edge:
    <<: *specsort
    command: [demo, --data-dir, /data]
    environment:
      SPECSORT_HUB_URL: http://hub:8000
      SPECSORT_HUB_KEY: ${BOX_KEY:?put the box key in .env}
    ports: ["127.0.0.1:8001:8000"]
    volumes:
      - edge:/data
      - edge-cache:/cache

  # A box with real instruments: docker compose up -d bench
  bench:
    <<: *specsort
    profiles: [bench]
    command: [serve, --config, /etc/specsort.toml]
    environment:
      SPECSORT_HUB_URL: http://hub:8000
      SPECSORT_HUB_KEY: ${BENCH_KEY:-}
    ports: ["127.0.0.1:8002:8000"]
    volumes:
      - bench:/data
      - bench-cache:/cache
      - ./deploy/bench.toml:/etc/specsort.toml:ro
      # The export share, as the host has mounted it. With rslave, a later mount shows too.
      - type: bind
        source: ${EXPORTS:-/mnt/exports}
        target: /exports
        read_only: true
        bind: {propagation: rslave}
      # The whole bus, since a unit gets a new number whenever it is plugged in.
      - /dev/bus/usb:/dev/bus/usb
    device_cgroup_rules: ["c 189:* rw"]
    # The host's plugdev group, to which the udev rule gives the NIRscan.
    group_add: ["${PLUGDEV_GID:-46}"]

volumes:
  postgres:
  hub:
  hub-cache:
  edge:
  edge-cache:
  bench:
  bench-cache:

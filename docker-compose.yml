# docker compose up --build -d       two servers behind nginx, on 127.0.0.1:8000
# docker compose run --rm trainer    trains on ./corpus; the servers then have it as model=trained
name: firth

x-confined: &confined
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging:
    driver: local  # which rotates

services:
  proxy:
    <<: *confined
    image: nginx:1.28-alpine
    user: "101"
    entrypoint: [nginx, -e, stderr, -g, "daemon off;"]
    ports: ["127.0.0.1:8000:8080"]
    volumes: ["./deploy/nginx.conf:/etc/nginx/nginx.conf:ro"]
    tmpfs: [/tmp]
    depends_on:
      server:
        condition: service_healthy
    restart: unless-stopped

  server:
    <<: *confined
    build:
      context: .
      target: server
    environment:
      FIRTH_API_KEYS:  # With no value here, it is passed on only when it is set.
      FIRTH_DEFAULT: ${FIRTH_DEFAULT:-builtin}
      FIRTH_DRAIN: "2"
    volumes: ["models:/models:ro"]
    deploy:
      replicas: 2
    stop_grace_period: 30s
    restart: unless-stopped

  trainer:
    <<: *confined
    profiles: [train]
    build:
      context: .
      target: trainer
    command: [train, /corpus, -o, /models/trained.firth]
    network_mode: none
    volumes:
      - models:/models
      - ${CORPUS:-./corpus}:/corpus:ro
      - /tmp  # on disk: the encoded corpus and the compiled kernels go here

volumes:
  models:

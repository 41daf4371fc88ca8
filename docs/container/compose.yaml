# See ../server.md. User 10001 must own ./data and be able to read ./master_password.
name: hamkeep

services:
  hamkeep:
    build:
      context: ../..
      dockerfile: docs/container/Dockerfile
    restart: unless-stopped
    init: true
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    stop_grace_period: 20s
    ulimits:
      nofile: 65536
    tmpfs: [/tmp]
    volumes: ["./data:/data"]
    secrets: [master_password]
    # With [web], for the proxy on this machine:
    # ports: ["127.0.0.1:8025:8025"]

secrets:
  master_password:
    file: ./master_password

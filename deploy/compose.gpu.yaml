# The same arrangement on an NVIDIA GPU, which both replicas share:
#
#   docker compose -f deploy/compose.yaml -f deploy/compose.gpu.yaml up --build

x-replica: &replica
  build:
    target: gpu
  deploy:
    resources:
      reservations:
        devices:
          - driver: nvidia
            count: 1
            capabilities: [gpu]

services:
  deixis-1: *replica
  deixis-2: *replica

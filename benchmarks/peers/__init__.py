"""What Deixis is compared with: two pretrained models, and servers that run its bundles through its runners.

A server is started as `python -m benchmarks.peers.NAME`, with PEER_PORT, PEER_DEVICE and PEER_BATCH set.
"""

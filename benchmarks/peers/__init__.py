"""The servers that Deixis is compared with. They run its bundles through its own runners.

Each is started as `python -m benchmarks.peers.NAME`, with PEER_PORT, PEER_DEVICE and PEER_BATCH set.
"""

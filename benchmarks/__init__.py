"""Deixis beside other servers. Run `python -m benchmarks`; docs/performance.md has the figures."""

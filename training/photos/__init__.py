"""Building the photograph detectors' graphs, and fitting their scores and colours."""

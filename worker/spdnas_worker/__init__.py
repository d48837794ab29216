"""Runs the queued jobs. Private: `spdnas worker` and `spdnas serve` are the public surface."""

"""A real qgp server, as most tests need it."""

from benchmarks.service.harness.server import PATIENCE, Server, environment, free_port, until

__all__ = ["PATIENCE", "Server", "environment", "free_port", "until"]

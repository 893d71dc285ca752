"""The HTTP layer: it translates requests and replies, and leaves the work to the layers below."""

from qgp.api.app import create_app
from qgp.api.server import serve

__all__ = ["create_app", "serve"]

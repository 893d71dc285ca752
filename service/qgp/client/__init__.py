"""The Python client of a qgp server."""

from qgp.client.bodies import File
from qgp.client.calls import Client
from qgp.client.records import Evaluation, Intervals, ModelInfo, ServerWarning

__all__ = ["Client", "Evaluation", "File", "Intervals", "ModelInfo", "ServerWarning"]

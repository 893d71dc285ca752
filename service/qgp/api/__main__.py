"""Print the OpenAPI document."""

import json

from qgp.api import create_app
from qgp.settings import Settings

print(json.dumps(create_app(Settings()).openapi(), indent=2))

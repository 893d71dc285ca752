"""Clients of an S3 bucket: the `AWS_*` variables that they need, and how long they wait."""

import os
import re
from datetime import timedelta

from obstore.exceptions import BaseError
from obstore.store import S3Store

from qgp.errors import InputError

# The sets of variables by which obstore finds credentials: keys, or a role on EKS, ECS or EC2.
CREDENTIALS = (
    ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"),
    ("AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_ROLE_ARN"),
    ("AWS_CONTAINER_CREDENTIALS_FULL_URI", "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE"),
    ("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI",),
    ("AWS_METADATA_ENDPOINT",),
)
ADDRESSES = (
    "AWS_ENDPOINT",
    "AWS_ENDPOINT_URL",
    "AWS_ENDPOINT_URL_S3",
    "AWS_ENDPOINT_URL_STS",
    "AWS_METADATA_ENDPOINT",
    "AWS_CONTAINER_CREDENTIALS_FULL_URI",
)
WORDS = ("AWS_ACCESS_KEY_ID", "AWS_SESSION_TOKEN", "AWS_REGION", "AWS_DEFAULT_REGION")
_ADDRESS = re.compile(r"https?://([\w.-]+|\[[0-9a-f:]+\])(:\d{1,5})?(/[!-~]*)?", re.ASCII | re.IGNORECASE)

SILENCE_SECONDS = 20  # a server that has said nothing for this long is away
SLOWEST_LINK = 100_000  # bytes a second; an upload over a slower one fails


def check_variables() -> None:
    """Refuse what obstore would meet only at its first request, and report as an outage or a panic."""
    # obstore reads the environment itself, and would take an empty variable for a value.
    for name in [name for name, value in os.environ.items() if name.startswith("AWS_") and not value]:
        del os.environ[name]
    # Left to itself, obstore would fall back to asking the cloud's metadata address for a role.
    if not any(all(name in os.environ for name in variables) for variables in CREDENTIALS):
        raise InputError(
            "An S3 store needs AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or the variables of a role. "
            "For an EC2 instance's role, set AWS_METADATA_ENDPOINT."
        )
    for name, value in os.environ.items():
        if name in ADDRESSES and not _ADDRESS.fullmatch(value):
            raise InputError(f"{name} must be an address such as https://HOST or http://HOST:PORT.")
        if name in WORDS and not re.fullmatch("[!-~]+", value):
            raise InputError(f"{name} has a space, a line break or a character outside ASCII.")


def client(url: str, upload_bytes: int = 0) -> S3Store:
    """A client that is patient enough to upload this much: a server is silent until it has the whole file."""
    try:
        return S3Store.from_url(
            url,
            # The default is to retry for three minutes, where a request should get its 503 in seconds.
            retry_config={"max_retries": 2, "retry_timeout": timedelta(seconds=5)},
            client_options={
                "allow_http": True,  # used only where AWS_ENDPOINT_URL says http://
                "connect_timeout": "3s",
                "read_timeout": timedelta(seconds=SILENCE_SECONDS + upload_bytes / SLOWEST_LINK),
                "timeout": timedelta(days=1),  # a download that keeps moving may take as long as it needs
            },
        )
    except (BaseError, ValueError) as error:
        raise InputError(f"QGP_STORE_URL or an AWS_* variable is wrong: {brief(error)}") from error


def brief(error: Exception) -> str:
    """obstore follows its message with a dump of Rust structures."""
    return str(error).partition("\n")[0]

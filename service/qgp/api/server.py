"""`qgp serve`."""

import asyncio
import gc
import logging
import signal
import socket
from functools import partial
from ipaddress import ip_address

import uvicorn
from threadpoolctl import threadpool_limits

from qgp import logs
from qgp.api.admission.memory import configure_allocators
from qgp.api.app import create_app
from qgp.api.transport.connection import Connection
from qgp.errors import QgpError
from qgp.settings import Settings

_log = logging.getLogger("qgp.api")


def serve(host: str = "127.0.0.1", port: int = 8000) -> None:
    """Answer requests until SIGINT or SIGTERM, with the settings of the environment."""
    settings = Settings()
    with listen(host, port, settings) as listener:
        logs.configure(settings)
        configure_allocators()
        app = create_app(settings)
        config = uvicorn.Config(
            app,
            lifespan="off",  # run below instead, so that a failure to start reaches the caller as it is
            http=partial(Connection, settings.stall_seconds),  # type: ignore[arg-type]
            ws="none",
            log_config=None,
            access_log=False,
            server_header=False,
            timeout_keep_alive=75,  # longer than clients and load balancers keep an idle connection
            timeout_graceful_shutdown=5,
        )
        server = uvicorn.Server(config)
        app.state.qgp.waiters.closing = lambda: server.should_exit

        async def run() -> None:
            async with app.router.lifespan_context(app):
                # uvicorn raises the signal again as it returns, which must not cut the service's stop short.
                for number in (signal.SIGINT, signal.SIGTERM):
                    signal.signal(number, server.handle_exit)
                gc.freeze()  # or each full collection walks every module, and some request waits for it
                address = f"[{host}]" if ":" in host else host
                _log.info("Listening on http://%s:%d", address, listener.getsockname()[1])
                await server.serve([listener])

        # Requests run side by side already; BLAS threads would only spin against the fits.
        with threadpool_limits(1), asyncio.Runner(loop_factory=config.get_loop_factory()) as runner:
            runner.run(run())


def address_to_bind(host: str, port: int, settings: Settings) -> tuple[socket.AddressFamily, tuple[str, int]]:
    """Where `host` leads, unless listening there would let the network in with no key."""
    found = socket.getaddrinfo(host or None, 0, type=socket.SOCK_STREAM, flags=socket.AI_PASSIVE)
    family, *_, (address, *_) = min(found, key=lambda entry: entry[0] != socket.AF_INET)
    if not (
        settings.api_keys or settings.read_keys or settings.allow_keyless or ip_address(address).is_loopback
    ):
        raise QgpError(
            f"Listening on {address} with no key would let anyone on the network in. Set QGP_API_KEYS, "
            "or QGP_ALLOW_KEYLESS=true if something else guards this port."
        )
    return family, (str(address), port)


def listen(host: str, port: int, settings: Settings) -> socket.socket:
    try:
        family, address = address_to_bind(host, port, settings)
        listener = socket.create_server(address, family=family, backlog=2048)
    except (OSError, OverflowError) as error:
        raise QgpError(f"Cannot listen on {host}:{port}: {error}") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener

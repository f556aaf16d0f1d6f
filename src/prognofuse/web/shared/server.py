"""Listening on a port and running the calculator there."""

import errno
import logging
import socket
from pathlib import Path

import uvicorn
from fastapi import FastAPI

from prognofuse.errors import InputError
from prognofuse.web.shared.access import Access


def configure(app: FastAPI, certificate: Path | None, key: Path | None) -> uvicorn.Server:
    """A server that logs no request, with HTTPS if there is a certificate."""
    cure = "Give a PEM certificate with --certificate, and its private key with --key."
    if key and not certificate:
        raise InputError(f"--key has no certificate.\n{cure}")
    # Its warnings about a malformed upload can quote the upload's bytes.
    logging.getLogger("python_multipart").setLevel(logging.CRITICAL)
    config = uvicorn.Config(
        app,
        access_log=False,
        log_level="error",
        server_header=False,
        ws="none",
        ssl_certfile=certificate,
        ssl_keyfile=key,
        timeout_graceful_shutdown=5,
    )
    try:
        config.load()
    except OSError as error:
        raise InputError(f'Cannot use "{certificate}" ({error.strerror}).\n{cure}') from None
    return uvicorn.Server(config)


def listen(access: Access, port: int) -> socket.socket:
    """Open the port, or say why it cannot be had."""
    family = socket.AF_INET6 if ":" in access.address else socket.AF_INET
    try:
        listener = socket.create_server((access.address, port), family=family)
    except OSError as error:
        if error.errno in (errno.EADDRINUSE, errno.EACCES):
            cause = "is in use" if error.errno == errno.EADDRINUSE else "is reserved"
            raise InputError(
                f"Port {port} {cause}, so the calculator cannot start there.\n"
                "Choose another with --port, or let the system choose one with --port 0."
            ) from None
        raise InputError(
            f'Cannot listen on "{access.address}" ({error.strerror}).\n'
            "Give --host an address of this computer."
        ) from None
    # Otherwise each answer's body waits about 40 ms for its headers to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def page_address(listener: socket.socket, *, secure: bool) -> str:
    """What to open in a browser."""
    host, port = listener.getsockname()[:2]
    if host in ("0.0.0.0", "::"):
        host = socket.gethostname()
    return f"{'https' if secure else 'http'}://{f'[{host}]' if ':' in host else host}:{port}"

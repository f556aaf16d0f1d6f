"""`prognofuse serve`: a risk calculator for a saved model."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import typer

from prognofuse.errors import require_extra


def _sharing(flag: str, metavar: str, text: str, **more: Any) -> Any:
    panel = "Sharing with other computers"
    return typer.Option(flag, metavar=metavar, help=text, rich_help_panel=panel, **more)


def serve(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A model.prognofuse file.")],
    port: Annotated[
        int, typer.Option(metavar="N", min=0, max=65535, help="The port; 0 takes any free one.")
    ] = 8000,
    max_upload: Annotated[
        int, typer.Option(metavar="MB", min=1, help="The largest upload, in megabytes.")
    ] = 50,
    host: Annotated[
        str, _sharing("--host", "ADDRESS", "Where to listen. Any but loopback needs a token.")
    ] = "127.0.0.1",
    token: Annotated[
        str | None,
        _sharing("--token", "SECRET", "What every request must carry.", envvar="PROGNOFUSE_TOKEN"),
    ] = None,
    names: Annotated[
        list[str] | None,
        _sharing("--allow-host", "NAME", "Another name that users type for it. Repeatable."),
    ] = None,
    certificate: Annotated[
        Path | None, _sharing("--certificate", "FILE", "A PEM certificate, for HTTPS.")
    ] = None,
    key: Annotated[Path | None, _sharing("--key", "FILE", "The certificate's private key.")] = None,
) -> None:
    """Start a risk calculator for a saved model: a web page and a JSON API."""
    require_extra("web", "The calculator")
    from prognofuse.web.shared.access import Access, is_loopback

    access = Access(host, tuple(names or ()), token)

    from prognofuse.predictor import load_model
    from prognofuse.results.model_card import read_card
    from prognofuse.web.calculator.answers import Calculator
    from prognofuse.web.calculator.app import create_app
    from prognofuse.web.shared.server import configure, listen, page_address

    fitted = load_model(model)
    calculator = Calculator(fitted, read_card(fitted, model, "serve"))
    server = configure(create_app(calculator, access, max_upload * 1_000_000), certificate, key)
    with listen(access, port) as listener, suppress(KeyboardInterrupt):
        address = page_address(listener, secure=certificate is not None)
        lines = [f"Calculator  {address}/", f"API         {address}/docs"]
        if token:
            lines.append("In a browser, enter the token as the password, with any user name.")
        if not (is_loopback(host) or certificate):
            lines.append(
                "Warning: without --certificate, the token and patients' values cross the network "
                "unencrypted."
            )
        typer.echo("\n".join([*lines, "Press Ctrl-C to stop."]))
        server.run([listener])


def register(app: typer.Typer) -> None:
    """Add the command."""
    app.command()(serve)

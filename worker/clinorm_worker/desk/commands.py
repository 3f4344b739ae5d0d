"""`clinorm desk`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from clinorm.cli.flags import with_settings
from clinorm.settings import InvalidSetting, is_loopback
from clinorm_worker.desk.settings import DeskSettings
from clinorm_worker.desk.web import users

_UNUSED = ("entries_topic", "rejected_topic", "group")

app = typer.Typer()


@app.callback(invoke_without_command=True)
@with_settings(*(name for name in DeskSettings.model_fields if name not in _UNUSED))
def desk(context: typer.Context, settings: DeskSettings) -> None:
    """Serve the page where coders work through the entries that need a person."""
    if context.invoked_subcommand:
        return
    behind_proxy = settings.desk_url and not is_loopback((settings.desk_url.host or "").strip("[]"))
    if settings.desk_users is None and (behind_proxy or not is_loopback(settings.http.host)):
        raise InvalidSetting(
            "a desk that other machines can reach needs CLINORM_DESK_USERS; "
            "make that file with `clinorm desk add-user FILE NAME`"
        )
    import asyncio

    from clinorm_worker.desk.service import serve
    from clinorm_worker.monitoring.logs import configure_logs

    configure_logs()
    asyncio.run(serve(settings))


@app.command()
def add_user(
    file: Annotated[Path, typer.Argument(help="The list of coders, for CLINORM_DESK_USERS.")],
    name: Annotated[str, typer.Argument(help="The name to sign in with, which decisions carry.")],
) -> None:
    """Add a coder or change a password. The password is asked for, or read from a pipe."""
    if sys.stdin.isatty():
        password = typer.prompt("Password", hide_input=True, confirmation_prompt=True)
    else:
        password = sys.stdin.readline().rstrip("\r\n")
    users.add(file, name, password)
    typer.echo(f"{name} can sign in.")

"""The commands of the evaluation service."""

import json
from datetime import timedelta
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from search.cli import options
from search.config.reading import build_config, find_config, load_config
from workers import Service
from workers.service import client
from workers.settings import PoolSettings

app = typer.Typer(
    help="Keep a named pool of workers running, for scripts to attach to."
    "\n\nExample: wann service start digits",
    no_args_is_help=True,
    rich_markup_mode=None,
)
_CALLS_SHOWN = 50
Name = Annotated[str, Argument(help="The name of the service.")]


@app.command()
@options.with_flags("data", "target", "ignore", "task", *options.POOL)
def start(
    name: Name,
    config_file: Annotated[
        Path | None,
        Option(
            "--config", metavar="FILE", help="The config that gives its task and its 'run' section."
        ),
    ] = None,
    *,
    overrides: options.Overrides,
) -> None:
    """Load a task, by default digits, and keep workers ready to score on it.

    Example: wann service start mnist --data mnist
    """
    config = (
        load_config(find_config(config_file), overrides)
        if config_file
        else build_config({}, overrides, "")
    )
    settings = config.run.model_dump(include=set(PoolSettings.model_fields))
    with Service.start(name, config.load_task(), settings.pop("workers"), **settings) as service:
        where = service.status()["address"]
    arguments = ", ".join(map(repr, filter(None, [name, config.run.address])))
    print(f"The service '{name}' scores on {config.describe_task()}, in the Ray at {where}.")
    print(f"Attach to it with: workers.Service({arguments})")


@app.command()
def status(name: Name, address: options.Address = None, as_json: options.AsJson = False) -> None:
    """Say what a service holds, and how busy it is.

    Example: wann service status mnist
    """
    with Service(name, address) as service:
        found = service.status()
    if as_json:
        print(json.dumps(found, indent=2, allow_nan=False))
        return
    age = timedelta(seconds=round(found["seconds"]))
    print(f"Service: {name}, in the Ray at {found['address']}, running for {age}")
    print(f"Task:    {found['task']}, with the engine {found['engine']}")
    print(f"Workers: {found['workers']} ready, {found['workers_lost']} lost so far")
    print(f"Work:    {found['networks_scored']:,} scored, {found['open_calls']} calls open")
    for call in found["calls"][:_CALLS_SHOWN]:
        done = f"{call['scored']:,} of {call['networks']:,} networks in {call['seconds']:,.0f} s"
        print(f"Call {call['call']}:  {done}, for {call['client']}")


@app.command()
def cancel(
    name: Name,
    call: Annotated[int, Argument(help="The job's number, as `wann service status` shows it.")],
    address: options.Address = None,
) -> None:
    """Withdraw one call, and free its workers.

    Example: wann service cancel mnist 7
    """
    with Service(name, address) as service:
        service.cancel(call)
    print(f"Call {call} is cancelled.")


@app.command()
def stop(name: Name, address: options.Address = None) -> None:
    """End a service, and the Ray that was started for it if there is one.

    Example: wann service stop mnist
    """
    client.stop(name, address)
    print(f"The service '{name}' has stopped.")

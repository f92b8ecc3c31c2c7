"""Commands that tell about the installation: backends, example, schema."""

import click

from rewardsmith._cli.output import json_option, json_text
from rewardsmith.core.errors import printable, unknown


@click.command()
@json_option
def backends(as_json: bool) -> None:
    """List the backends, and what each handles."""
    import rewardsmith

    found = rewardsmith.backends()
    if as_json:
        click.echo(
            json_text({"format": 1, "backends": [info._asdict() | {"available": not info.missing} for info in found]})
        )
        return
    width = max(len(info.name) for info in found)
    for name, handles, missing in [("auto", "chooses among the built-in ones by the problem's shape", None), *found]:
        click.echo(printable(f"{name:<{width}}  {handles}" + (f"; not available: {missing}" if missing else "")))


@click.command()
@click.argument("name", required=False)
def example(name: str | None) -> None:
    """Print an example file, or list them."""
    from importlib.resources import files

    found = {path.name: path for path in files("rewardsmith.examples").iterdir() if not path.name.startswith("_")}
    if name is None:
        click.echo("\n".join(sorted(found)))
        return
    if (path := found.get(name) or found.get(f"{name}.yaml")) is None:
        raise unknown("example", "name", name, found)
    click.echo(path.read_text(encoding="utf-8"), nl=False)


@click.command()
def schema() -> None:
    """Print a JSON Schema of the problem file, for editors."""
    import rewardsmith

    click.echo(json_text(rewardsmith.problem_schema()))


COMMANDS = [backends, example, schema]

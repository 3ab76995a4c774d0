"""The command `estream`, and how its failures reach the user."""

import sys
from typing import Annotated, NoReturn

import typer

from worker.cli import compare, demo, inspect, produce, replay, reset, run, tail
from worker.errors import EStreamError

app = typer.Typer(
    help="Cluster a Kafka topic as it flows, and publish how the clusters evolve.",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


@app.callback(invoke_without_command=True)
def _top(
    version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False,
) -> None:
    if version:
        from worker.release import VERSION

        print(VERSION)
        raise typer.Exit


for command in (
    demo.demo,
    run.run,
    produce.produce,
    tail.tail,
    inspect.inspect,
    reset.reset,
    replay.replay,
    compare.compare,
):
    app.command()(command)


def main(arguments: list[str] | None = None) -> None:
    try:
        sys.exit(
            app(arguments or sys.argv[1:] or ["--help"], prog_name="estream", standalone_mode=False)
        )
    except typer.TyperException as error:
        _fail(error.format_message(), error.exit_code)
    except EStreamError as error:
        _fail(str(error), error.exit_status)
    except Exception as error:
        from confluent_kafka import KafkaException

        if not isinstance(error, KafkaException):
            raise
        _fail(f"Kafka says: {error.args[0].str()}", 1)


def _fail(message: str, status: int) -> NoReturn:
    print("estream:", " ".join(message.splitlines()), file=sys.stderr)
    sys.exit(status)

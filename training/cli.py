"""The `deixis-train` command."""

import sys

import typer

from deixis.models.errors import InputError, SetupError

HELP = """Train, export and score Deixis's models.

\b
Examples:
  deixis-train dialog --domain kitchen.toml --out bundles/kitchen
  deixis-train resolver --domain kitchen.toml --out bundles/kitchen-en
  deixis-train evaluate dialog bundles/kitchen
"""


def build_app() -> typer.Typer:
    from deixis.training import hearing
    from deixis.training.cam_mac import commands as cam_mac
    from deixis.training.detector import commands as detector
    from deixis.training.dialog import commands as dialog
    from deixis.training.open_en import commands as open_en
    from deixis.training.orders import commands as orders
    from deixis.training.photos import commands as photos
    from deixis.training.resolver import commands as resolver

    app = typer.Typer(help=HELP, add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)
    evaluate = typer.Typer(help="Score an exported bundle through the code that serves it.")
    app.command("cam-mac")(cam_mac.train)
    app.command("open-en")(open_en.train)
    for name, commands in {
        "dialog": dialog,
        "detector": detector,
        "orders": orders,
        "resolver": resolver,
    }.items():
        app.command(name, context_settings=dialog.PASS_ON if commands is dialog else None)(commands.train)
        evaluate.command(name)(commands.evaluate)
    app.command("photos")(photos.train)
    app.command()(photos.detect)
    app.command()(detector.render)
    app.command()(detector.calibrate)
    app.command()(cam_mac.ablation)
    app.command()(hearing.confidences)
    app.command()(hearing.pronunciations)
    app.add_typer(evaluate, name="evaluate")
    return app


def main() -> None:
    try:
        sys.exit(build_app()(prog_name="deixis-train", standalone_mode=False))
    except ModuleNotFoundError as error:
        sys.exit(f"deixis-train: {error.name} is missing; install Deixis with its `train` extra")
    except (SetupError, InputError, OSError) as error:
        sys.exit(f"deixis-train: {error}")
    except typer.TyperException as error:
        print(f"deixis-train: {error.format_message()} (see --help)", file=sys.stderr)
        sys.exit(error.exit_code)

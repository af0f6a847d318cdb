"""`kintag rename`."""

from pathlib import Path

import click

from kintag.annotator import Annotator
from kintag.cli import options
from kintag.collection.contents import counted


@click.command()
@options.model_argument
@click.argument("pairs", nargs=-1, required=True, metavar="OLD=NEW...")
def command(model: Path, pairs: tuple[str, ...]) -> None:
    """Rename a model's words, or merge them.

    A word that is given another's name joins it. For one word, OLD NEW works too.
    """
    names = _new_names(pairs)
    with Annotator.editing(model) as annotator:
        annotator.rename(names)
    left = counted(len(annotator.words), "word")
    click.echo(f"Renamed {counted(len(names), 'word')}. The model has {left}.")


def _new_names(arguments: tuple[str, ...]) -> dict[str, str]:
    pairs = []
    if len(arguments) == 2 and not all("=" in argument for argument in arguments):
        old, new = arguments
        pairs.append((old, new))
    else:
        for argument in arguments:
            old, _, new = argument.partition("=")
            pairs.append((old, new))
    names = {old: new for old, new in pairs if old.strip() and new.strip()}
    if len(names) < len(pairs):
        raise click.UsageError("Name each word once, as OLD=NEW, such as men=man.")
    return names

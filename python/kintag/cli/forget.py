"""`kintag forget`."""

from pathlib import Path

import click

from kintag.annotator import Annotator
from kintag.cli import options
from kintag.cli.console import some
from kintag.collection.contents import counted


@click.command()
@options.model_argument
@click.argument("words", nargs=-1, required=True, metavar="WORDS...")
def command(model: Path, words: tuple[str, ...]) -> None:
    """Make a model forget words.

    A word may be a pattern, such as 'People|*'. The photos stay in the model.
    """
    with Annotator.editing(model) as annotator:
        before = annotator.words
        annotator.forget(options.split_words(words, annotator.model.vocabulary))
    left = set(annotator.words)
    forgotten = some([word for word in before if word not in left])
    click.echo(f"Forgot {forgotten}. The model has {counted(len(left), 'word')} left.")

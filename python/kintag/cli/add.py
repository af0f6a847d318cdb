"""`kintag add`."""

from pathlib import Path

import click

from kintag.annotator import Annotator
from kintag.cli import options
from kintag.cli.console import Watch
from kintag.cli.options import Options
from kintag.cli.sources import as_tagged, read_source
from kintag.collection.contents import counted


@click.command()
@options.model_argument
@options.source_argument
@options.reading_options
@options.machine_options
def command(model: Path, source: Path, reading: Options, machine: Options) -> None:
    """Teach a model more photos, or corrections.

    SOURCE is anything that train reads, such as the CSV file from a report. A photo that the
    model knows is retagged, and new words work at once.
    """
    with Watch() as watch:
        with Annotator.editing(model, **machine) as annotator:
            before = annotator.trained
            before.neighbours("add")
            photos = as_tagged(read_source(source, reading, watch))
            unread = watch.failures
            # Two collections may use one name for different photos.
            annotator.add(
                photos.images,
                photos.keywords,
                photos.ids,
                match_ids=False,
                progress=watch.progress,
                on_error=watch.fail,
            )
        watch.clear()
        after = annotator.trained
        added = len(after.roster) - len(before.roster)
        retagged = len(photos.images) - (watch.failures - unread) - added
        click.echo(
            f"Added {counted(added, 'photo')} and retagged {retagged:,}. The model has "
            f"{counted(len(after.roster), 'photo')} and {counted(len(after.vocabulary), 'word')}."
        )

"""`kintag train`."""

from pathlib import Path

import click

from kintag import model_file
from kintag.annotator import Annotator
from kintag.cli import options
from kintag.cli.console import Watch
from kintag.cli.info import print_outlook
from kintag.cli.options import Options
from kintag.cli.sources import as_tagged, fetch_encoders, read_source
from kintag.collection.contents import counted
from kintag.collection.text import one_line


@click.command()
@options.source_argument
@click.option("-o", "--output", required=True, type=options.PATH, help="The model file to write.")
@options.training_options
@options.reading_options
@options.machine_options
@options.scheduler_option
def command(
    source: Path,
    output: Path,
    training: Options,
    reading: Options,
    machine: Options,
    scheduler: str | None,
) -> None:
    """Learn keywords from tagged photos.

    SOURCE is a folder of keyworded photos, or a table such as a CSV file with the columns
    file_name and keywords.
    """
    model_file.check_replaceable(output)
    annotator = Annotator(**training, **machine)
    with Watch() as watch:
        photos = as_tagged(read_source(source, reading, watch))
        fetch_encoders(training["features"])
        annotator.fit(
            photos.images,
            photos.keywords,
            photos.ids,
            progress=watch.progress,
            on_error=watch.fail,
            scheduler=scheduler,
        )
        with model_file.locked(output):
            annotator.save(output)
        watch.clear()
        info = annotator.info()
        sizes = f"{counted(info['words'], 'word')} from {counted(info['photos'], 'photo')}"
        click.echo(one_line(f"Learned {sizes}, and saved {output}."))
        print_outlook(info)

"""`kintag train`."""

from contextlib import suppress
from pathlib import Path

import click

from kintag.annotator import Annotator
from kintag.cli import options
from kintag.cli.console import Watch, complain, some
from kintag.cli.info import print_outlook
from kintag.cli.options import Options
from kintag.cli.remembered import prepare_training
from kintag.cli.sources import fetch_encoders, read_source
from kintag.collection.contents import counted
from kintag.collection.text import one_line
from kintag.data.examples import Examples
from kintag.errors import KintagError
from kintag.files.locks import changing
from kintag.model import file
from kintag.model.corrections import lost_corrections

_LEAST_LEAD = 0.15


@click.command()
@click.argument("source", type=options.PATH, required=False)
@click.option("-o", "--output", required=True, type=options.PATH, help="The model file to write.")
@options.words_option
@options.training_options
@options.reading_options
@options.machine_options
@options.scheduler_option
def command(
    source: Path | None,
    output: Path,
    words: tuple[str, ...],
    training: Options,
    reading: Options,
    machine: Options,
    scheduler: str | None,
) -> None:
    """Learn keywords from tagged photos.

    SOURCE is a folder of keyworded photos, or a table such as a CSV file with the columns
    file_name and keywords. With --words it may be left out. A folder that has been reviewed is
    learned with the words and features of its page, unless you give others.
    """
    file.check_replaceable(output)
    listed = prepare_training(source, words, training, reading)
    if source is None and not listed:
        raise click.UsageError("Missing argument 'SOURCE'; give tagged photos, or --words.")
    annotator = Annotator(**training, **machine)
    with Watch() as watch:
        photos = Examples()
        reading.setdefault("infer_classes", not listed)
        if source is not None:
            collection = read_source(source, reading, watch, may_be_untagged=bool(listed))
            photos = Examples.of_collection(collection)
        fetch_encoders(training["features"])
        annotator.fit(
            photos, words=listed, progress=watch.progress, on_error=watch.fail, scheduler=scheduler
        )
        with changing(output):
            lost = []
            with suppress(KintagError, FileNotFoundError):  # A damaged model can be replaced.
                lost = lost_corrections(Annotator.load(output).model, annotator.model)
            annotator.save(output)
        watch.clear()
        info = annotator.info()
        sizes = f"{counted(info['words'], 'word')} from {counted(info['photos'], 'photo')}"
        click.echo(one_line(f"Learned {sizes}, and saved {output}."))
        print_outlook(info)
        if training["features"] == "default" and not photos.are_vectors:
            _report_weakness(info.get("lead_over_commonest_words"))
        report_lost(lost, output, "left behind")


def _report_weakness(lead: float | None) -> None:
    if lead is not None and lead < _LEAST_LEAD:
        click.echo(
            "On these photos the default descriptors do little better than always giving the "
            "commonest words. Try --features best, which downloads an encoder."
        )


def report_lost(ids: list[str], model: Path, fate: str) -> None:
    """Say which corrections a new model lacks."""
    if ids:
        remedy = "add them again"
        previous = file.previous_of(model)
        if previous.exists():
            remedy += f", or go back to {previous}"
        complain(
            f"warning: {fate} your corrections of {counted(len(ids), 'photo')} ({some(ids)}); "
            f"{remedy}"
        )

"""`kintag add`."""

from pathlib import Path, PurePosixPath

import click

from kintag.annotator import Annotator, add_examples
from kintag.cli import options
from kintag.cli.console import Watch, some
from kintag.cli.options import Options
from kintag.cli.sources import check_tagged, read_source, read_words
from kintag.cli.train import report_lost
from kintag.collection import Collection
from kintag.collection.contents import counted
from kintag.collection.text import one_line
from kintag.data.examples import Examples
from kintag.model.corrections import lost_corrections


@click.command()
@options.model_argument
@click.argument("source", type=options.PATH, required=False)
@options.words_option
@options.reading_options
@options.machine_options
def command(
    model: Path, source: Path | None, words: tuple[str, ...], reading: Options, machine: Options
) -> None:
    """Teach a model more photos, or corrections.

    SOURCE is anything that train reads, such as the CSV file from a report. A photo that the
    model knows is retagged, and new words work at once. With --words it may be left out.
    """
    if source is None and not words:
        raise click.UsageError("Missing argument 'SOURCE'; give tagged photos, or --words.")
    listed, _ = read_words(words, reading["encoding"])
    if source is None:
        _add_words(model, listed, machine)
        return
    with Watch() as watch:
        with Annotator.editing(model, **machine) as annotator:
            before = annotator.model
            before.scorer_with_photos("add")
            # A folder's name must not replace the words that its photos were taught from a table.
            reading["infer_classes"] = False
            collection = read_source(source, reading, watch, may_be_untagged=True)
            # The rows that annotate writes need not repeat the words that a photo has already.
            merge = source.is_file() and collection.has_suggestions
            cleared = []
            if not merge:
                cleared = _cleared(source, collection, annotator)
            if not (cleared or collection.rejected or listed):
                check_tagged(source, collection)
            photos = Examples.of_collection(collection)
            earlier_failures = watch.failures
            kept = add_examples(annotator, photos, listed, watch.progress, watch.fail, merge=merge)
            learned = len(photos) - (watch.failures - earlier_failures) - kept
            with_additions = annotator.model
            annotator.add(
                cleared, [[]] * len(cleared), progress=watch.progress, on_error=watch.fail
            )
        watch.clear()
        after = annotator.model
        added = len(with_additions.roster) - len(before.roster)
        forgot = len(with_additions.roster) - len(after.roster)
        if source.is_dir():  # A table is given to correct, but a folder may be out of date.
            report_lost(lost_corrections(before, after), model, "the folder's words replaced")
        given = set(map(after.vocabulary.number, collection.words))
        withheld = [word for word in annotator.withheld if after.vocabulary.number(word) in given]
        if withheld:
            click.echo(one_line(f"Still withheld: {some(withheld)}."))
        if kept:
            click.echo(f"Kept your corrections of {counted(kept, 'photo')} in place of guesses.")
        if noted := len(after.roster.corrected - with_additions.roster.corrected):
            click.echo(f"Noted {counted(noted, 'photo')} on which no word is right.")
        if forgot:
            click.echo(f"Forgot {counted(forgot, 'photo')} left without a keyword.")
        click.echo(
            f"Added {counted(added, 'photo')} and retagged {learned - added:,}. The model has "
            f"{counted(len(after.roster), 'photo')} and {counted(len(after.vocabulary), 'word')}."
        )


def _add_words(model: Path, listed: dict[str, str], machine: Options) -> None:
    with Watch() as watch, Annotator.editing(model, **machine) as annotator:
        add_examples(annotator, Examples(), listed, watch.progress)
    click.echo(
        f"Listed {counted(len(listed), 'word')}. "
        f"The model has {counted(len(annotator.words), 'word')}."
    )


def _cleared(source: Path, collection: Collection, annotator: Annotator) -> list[Path]:
    """The photos that a table lists with no keyword, if they were reviewed or may be known."""
    if not source.is_file():
        return []
    with source.open("rb") as table:
        if b"relative_to" in table.readline(100):  # The heading of a report's download.
            return collection.untagged
    # An id may end in `#` and a digest, or its file's name may have a `#` of its own.
    names = {PurePosixPath(name.rpartition("#")[0] or name).name for name in annotator.ids}
    names |= {PurePosixPath(name).name for name in annotator.ids}
    return [photo for photo in collection.untagged if photo.name in names]

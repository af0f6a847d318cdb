"""`kintag report`."""

import shlex
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import click

from kintag.annotator import Annotator
from kintag.cli import options
from kintag.cli.annotate import read_choices
from kintag.cli.console import Watch, complain, tell
from kintag.cli.options import Options
from kintag.cli.sources import photos_in
from kintag.collection.contents import Entry, counted
from kintag.collection.folder import read_one
from kintag.errors import ImageError, InputError
from kintag.files.paths import absolute
from kintag.files.text import Decoder
from kintag.keywords.faces import FullNames
from kintag.methods.scorer import KeepsPhotos
from kintag.model.tagging import Tagger
from kintag.output.report import Report
from kintag.output.review import cards, neighbour_thumbnails


@click.command()
@options.model_argument
@options.photos_argument
@click.option("-o", "--output", type=options.PATH, default="report.html", show_default=True)
@options.only_untagged_option
@options.complete_option
@click.option("--neighbours", is_flag=True, help="Show thumbnails of the training photos, too.")
@click.option(
    "--training-folder",
    type=options.PATH,
    multiple=True,
    help="Where the training photos are, if --neighbours does not find them.",
)
@options.encoding_option
@options.choosing_options
@options.machine_options
def command(
    model: Path,
    paths: tuple[Path, ...],
    output: Path,
    only_untagged: bool,
    complete: bool,
    neighbours: bool,
    training_folder: tuple[Path, ...],
    encoding: str | None,
    choosing: Options,
    machine: Options,
) -> None:
    """Make an offline page on which to correct the guesses.

    Tick or untick words, download the CSV file, and give that to kintag add.
    """
    if training_folder and not neighbours:
        raise click.UsageError("--training-folder goes with --neighbours.")
    annotator = Annotator.load(model, **machine)
    tagger = Tagger(annotator.model, **read_choices(choosing, annotator))
    with Watch() as watch:
        photos = list(dict.fromkeys(photos_in(paths, watch)))
        if only_untagged:
            photos = [photo for photo in photos if not _entry(photo, encoding).is_tagged]
        if not photos:
            raise InputError("every photo is tagged already, so there is nothing to review")
        report = Report(output, photos)
        voters: set[str] = set()
        shown = 0
        with report.writing():
            known = None
            if complete:
                full_names = FullNames(annotator.words)
                known = (_entry(photo, encoding).with_faces(full_names).words for photo in photos)
            outcomes = cards(tagger, photos, annotator.threads, encoding, known)
            for done, (photo, card) in enumerate(outcomes, 1):
                watch.progress("Annotating", done, len(photos))
                if isinstance(card, ImageError):
                    watch.fail(card)
                    report.add(photo, None)
                else:
                    report.add(photo, card)
                    voters.update(vote.id for each in card.suggestions for vote in each.votes)
                    shown += 1
            thumbnails = {}
            if neighbours:
                folders = training_folder or list(dict.fromkeys(_likely_folders(model, paths)))
                thumbnails = neighbour_thumbnails(tagger.model, voters, folders, annotator.threads)
                if lost := voters - set(thumbnails):
                    complain(
                        f"warning: found no thumbnail for {counted(len(lost), 'training photo')}; "
                        f"give the folder that holds {min(lost)} as --training-folder"
                    )
            report.finish(thumbnails)

        advice = "This model learns corrections only by being trained again with them."
        if isinstance(tagger.model.scorer, KeepsPhotos):
            teach = ["kintag", "add", str(model), "corrections.csv"]
            if report.photo_folder:
                teach += ["--photo-folder", str(report.photo_folder)]
            advice = f"Afterwards: {shlex.join(teach)}"
        tell(f"Wrote {output} with {counted(shown, 'photo')}. {advice}")


def _entry(photo: Path, encoding: str | None) -> Entry:
    with suppress(InputError):  # It is listed when its card fails for the same reason.
        return read_one(photo, Decoder(encoding))
    return Entry(photo, ())


def _likely_folders(model: Path, paths: tuple[Path, ...]) -> Iterator[Path]:
    """A model holds no absolute path, so look around it and around the photos."""
    for path in map(absolute, paths):
        if path.is_dir():
            yield path
        yield from path.parents
    for folder in (absolute(model).parent, Path.cwd()):
        yield folder
        with suppress(OSError):
            yield from sorted(inner for inner in folder.iterdir() if inner.is_dir())

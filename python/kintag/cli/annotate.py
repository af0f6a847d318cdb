"""`kintag annotate`."""

import sys
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import ExitStack
from functools import partial
from itertools import chain, islice, tee
from pathlib import Path
from typing import TYPE_CHECKING

import click

from kintag.annotator import Annotator
from kintag.cli import options
from kintag.cli.console import Watch, complain, tell
from kintag.cli.options import Options
from kintag.cli.results_file import ResultsFile
from kintag.cli.sources import photos_in, tell_of_embedded_verdicts, warn_of_misread
from kintag.collection.contents import Entry, counted
from kintag.collection.folder import read_one
from kintag.errors import InputError
from kintag.files.text import Decoder
from kintag.keywords.faces import FullNames
from kintag.model.annotation import Annotation
from kintag.model.tagging import Tagger
from kintag.output.records import FORMATS, Records, redirected_to
from kintag.words import surely_spelled

if TYPE_CHECKING:  # They need lxml, which is slow to import.
    from kintag.output.change import Change
    from kintag.output.writing import KeywordWriter

_FORMAT_OF_SUFFIX = {".jsonl": "jsonl", ".json": "jsonl", ".csv": "csv"}


@click.command()
@options.model_argument
@options.photos_argument
@click.option(
    "--format", "form", type=click.Choice(FORMATS), help="By default text, or what -o's name says."
)
@click.option("-o", "--output", type=options.PATH, help="Write the results to this file.")
@click.option("--resume", is_flag=True, help="Go on with -o, and try its failures again.")
@click.option(
    "--write",
    type=click.Choice(["xmp", "txt", "embed"]),
    help="Add the words to sidecars, to caption files or to the photos' own metadata.",
)
@click.option("--refresh", is_flag=True, help="Take back earlier guesses that are no longer given.")
@click.option("--dry-run", is_flag=True, help="Show what --write would do, and change nothing.")
@options.only_untagged_option
@options.complete_option
@options.encoding_option
@options.choosing_options
@options.machine_options
@options.scheduler_option
def command(
    model: Path,
    paths: tuple[Path, ...],
    form: str | None,
    output: Path | None,
    resume: bool,
    write: str | None,
    refresh: bool,
    dry_run: bool,
    only_untagged: bool,
    complete: bool,
    encoding: str | None,
    choosing: Options,
    machine: Options,
    scheduler: str | None,
) -> None:
    """Give keywords to photos.

    A PATH is a photo, or a folder to search to any depth. No file changes without --write.
    """
    if resume and not output:
        raise click.UsageError("--resume needs the -o of the run that stopped.")
    if dry_run and (output or not write):
        raise click.UsageError("--dry-run goes with --write, and not with -o.")
    if refresh and not write:
        raise click.UsageError("--refresh goes with --write.")
    annotator = Annotator.load(model, **machine)
    choices = read_choices(choosing, annotator)
    form = form or _default_format(output)
    records = Records(form, output or redirected_to(sys.stdout))
    results = None
    if output:
        arguments = (paths, form, write, only_untagged, complete, choices, refresh)
        results = ResultsFile(output, records, model, write, arguments)

    with Watch() as watch, ExitStack() as stack:
        finished = []
        if results:
            finished = stack.enter_context(results.claimed(resume=resume))
        writer = None
        if write:
            from kintag.output.writing import KeywordWriter

            synonyms = annotator.model.vocabulary.synonyms_with(choices["synonyms"])
            writer = KeywordWriter(write, dry_run=dry_run, encoding=encoding, synonyms=synonyms)
            stack.enter_context(writer)
            warn_of_misread(annotator.words)

        photos = records.remaining(photos_in(paths, watch), finished)
        known = None
        if only_untagged or complete:
            entries = _entries(photos, encoding, watch)
            if only_untagged:
                entries = (entry for entry in entries if not entry.is_tagged)
            for_photos, for_words = tee(entries)
            full_names = FullNames(annotator.words)
            photos = (entry.photo for entry in for_photos)
            known = (entry.with_faces(full_names).words for entry in for_words)
        annotations = annotator.annotate(photos, known=known, scheduler=scheduler, **choices)
        if output and output.exists() and not resume:
            annotations = _started(annotations)
        if results:
            record = stack.enter_context(results.writing())
        else:
            record = partial(_print, records)
            sys.stdout.write(records.header)

        refreshed_words = None
        if refresh:
            refreshed_words = Tagger(annotator.model, **choices).possible_words()
        changed = Counter[str]()
        with_verdicts = 0
        rejected = 0
        written = _written(annotations, writer, refreshed_words)
        for done, (annotation, changes) in enumerate(written, start=len(finished) + 1):
            changed.update(change.verb for change in changes if change.words)
            with_verdicts += any(change.embedded_verdicts for change in changes)
            rejected += sum(len(change.rejected) for change in changes)
            problems = [problem for change in changes for problem in change.problems]
            if problems:
                annotation = Annotation(annotation.image, error="; ".join(problems))
            if annotation.error is not None:
                watch.fail(annotation.error)
            # A plan takes the place of text, and stays out of the formats that programs read.
            if not (dry_run and form == "text"):
                record(annotation)
            if dry_run:
                _print_plan(changes, form)
            if results or not sys.stdout.isatty():  # There the results show the progress.
                watch.progress("Annotating", done, None)
        if results:
            for error in results.finish():
                watch.fail(error)
        tell_of_embedded_verdicts(with_verdicts, dry_run=dry_run)
        if writer:
            _tell_of_changes(changed, rejected, refresh=refresh, dry_run=dry_run)


def _default_format(output: Path | None) -> str:
    if output is None:
        return "text"
    return _FORMAT_OF_SUFFIX.get(output.suffix.lower(), "text")


def _tell_of_changes(
    photos_by_verb: Counter[str], rejected: int, *, refresh: bool, dry_run: bool
) -> None:
    """Say how many photos gained or lost keywords, and how many `rejected` ones were left out."""
    added = counted(photos_by_verb["add"], "photo")
    removed = counted(photos_by_verb["remove"], "photo")
    left_out = f"{counted(rejected, 'keyword')} that you had rejected"
    if dry_run:
        tell(f"Would add keywords to {added}.")
        if refresh:
            tell(f"Would take earlier ones back from {removed}.")
        if rejected:
            tell(f"Would leave out {left_out}.")
    else:
        tell(f"Added keywords to {added}.")
        if refresh:
            tell(f"Took earlier ones back from {removed}.")
        if rejected:
            tell(f"Left out {left_out}.")


def _written(
    annotations: Iterator[Annotation],
    writer: "KeywordWriter | None",
    refreshed_words: Collection[str] | None,
) -> Iterator[tuple[Annotation, list["Change"]]]:
    """Each annotation once its words are on disk, since its record tells --resume that it is done.

    Args:
        refreshed_words: Under --refresh, all the words that the run could give.
    """
    if writer is None:
        yield from ((annotation, []) for annotation in annotations)
        return
    annotations, ahead = tee(annotations)
    readable = (annotation for annotation in ahead if annotation.error is None)
    guesses = ((annotation.image, surely_spelled(annotation.keywords)) for annotation in readable)
    if refreshed_words is None:
        changes = ([change] for change in writer.write_all(guesses))
    else:
        changes = (writer.refresh(photo, words, among=refreshed_words) for photo, words in guesses)
    for annotation in annotations:
        if annotation.error is None:
            yield annotation, next(changes)
        else:
            yield annotation, []


def _print_plan(changes: list["Change"], form: str) -> None:
    for change in changes:
        for line in change.lines():
            if form == "text":
                click.echo(line)
            else:
                tell(line)


def read_choices(choosing: Options, annotator: Annotator) -> Options:
    """The arguments for `Annotator.annotate`, with a warning of words that may be mistyped."""
    vocabulary = annotator.model.vocabulary
    words = {
        name: options.split_words(choosing[name], vocabulary) for name in ("allow", "deny", "also")
    }
    possible = vocabulary.extended([words["also"], choosing["synonyms"].values()])
    for word in words["allow"] + words["deny"]:
        if not possible.expanded([word]):
            complain(f"warning: the model does not know the word {word!r}")
    choices = choosing | words
    if not choosing["allow"]:
        choices["allow"] = None  # An empty list would allow no word.
    return choices


def _started(annotations: Iterator[Annotation]) -> Iterator[Annotation]:
    """Fail now if the first photo is absent, so that a typing slip replaces no results."""
    first = list(islice(annotations, 1))
    if first and not first[0].image.exists():
        raise InputError(first[0].error)
    return chain(first, annotations)


def _entries(photos: Iterable[Path], encoding: str | None, watch: Watch) -> Iterator[Entry]:
    for photo in photos:
        try:
            yield read_one(photo, Decoder(encoding))
        except InputError as error:
            watch.fail(f"{photo}: {error}")


def _print(records: Records, annotation: Annotation) -> None:
    print(records.line(annotation), end="", flush=True)

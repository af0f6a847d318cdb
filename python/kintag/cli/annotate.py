"""`kintag annotate`."""

import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from functools import partial
from itertools import chain, islice, tee
from pathlib import Path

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
@click.option("--only-untagged", is_flag=True, help="Pass over photos that you have tagged.")
@click.option("--complete", is_flag=True, help="Take each photo's own keywords as evidence.")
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
    form = form or _FORMAT_OF_SUFFIX.get(output.suffix.lower() if output else "", "text")
    records = Records(form, output or redirected_to(sys.stdout))
    run = (paths, form, write, only_untagged, complete, choices, refresh)
    results = ResultsFile(output, records, model, write, run) if output else None

    with Watch() as watch, ExitStack() as stack:
        finished = stack.enter_context(results.claimed(resume=resume)) if results else []
        writer = None
        if write:
            from kintag.output.writing import KeywordWriter

            writer = stack.enter_context(KeywordWriter(write, dry_run=dry_run, encoding=encoding))
            warn_of_misread(annotator.words)

        photos = records.remaining(photos_in(paths, watch), finished)
        known = None
        if only_untagged or complete:
            entries = _entries(photos, encoding, watch)
            entries, again = tee(it for it in entries if not (only_untagged and it.is_tagged))
            full_names = FullNames(annotator.words)
            photos = (entry.photo for entry in entries)
            known = (entry.with_faces(full_names).words for entry in again)
        annotations = annotator.annotate(photos, known=known, scheduler=scheduler, **choices)
        if output and output.exists() and not resume:
            annotations = _started(annotations)
        if results:
            record = stack.enter_context(results.writing())
        else:
            record = partial(_print, records)
            sys.stdout.write(records.header)

        possible = Tagger(annotator.model, **choices).possible_words() if refresh else []
        changed, with_verdicts = Counter[str](), 0
        for done, annotation in enumerate(annotations, start=len(finished) + 1):
            plan: list[str] = []
            if writer and annotation.error is None:
                # Before the record, which tells --resume that the photo is done.
                photo, words = annotation.image, surely_spelled(annotation.keywords)
                if refresh:
                    changes = writer.refresh(photo, words, among=possible)
                else:
                    changes = [writer.write(photo, words)]
                changed.update(change.verb for change in changes if change.words)
                with_verdicts += any(change.embedded_verdicts for change in changes)
                plan = [line for change in changes for line in change.lines()]
                if problems := [problem for change in changes for problem in change.problems]:
                    annotation = Annotation(photo, error="; ".join(problems))
            if annotation.error is not None:
                watch.fail(annotation.error)
            # A plan takes the place of text, and stays out of the formats that programs read.
            if not (dry_run and form == "text"):
                record(annotation)
            for line in plan if dry_run else ():
                (click.echo if form == "text" else tell)(line)
            if results or not sys.stdout.isatty():  # There the results show the progress.
                watch.progress("Annotating", done, None)
        for error in results.finish() if results else ():
            watch.fail(error)
        tell_of_embedded_verdicts(with_verdicts, dry_run=dry_run)
        if writer:
            added, removed = (counted(changed[verb], "photo") for verb in ("add", "remove"))
            tell(f"{'Would add' if dry_run else 'Added'} keywords to {added}.")
            if refresh:
                tell(f"{'Would take' if dry_run else 'Took'} earlier ones back from {removed}.")


def read_choices(choosing: Options, annotator: Annotator) -> Options:
    """The arguments for `Annotator.annotate`, with a warning of words that may be mistyped."""
    vocabulary = annotator.model.vocabulary
    words = {
        name: options.split_words(choosing[name], vocabulary) for name in ("allow", "deny", "also")
    }
    others = vocabulary.extended([words["also"], choosing["synonyms"].values()])
    for word in words["allow"] + words["deny"]:
        if not others.expanded([word]):
            complain(f"warning: the model does not know the word {word!r}")
    return choosing | words | {"allow": words["allow"] if choosing["allow"] else None}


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

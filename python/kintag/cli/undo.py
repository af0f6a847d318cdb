"""`kintag undo`."""

from collections import Counter
from pathlib import Path

import click

from kintag.cli import options
from kintag.cli.console import Watch, complain, print_table, some, tell
from kintag.cli.sources import photos_in
from kintag.collection.contents import counted
from kintag.collection.photos import is_photo
from kintag.keywords.orphans import is_orphan
from kintag.keywords.spelling import distinct
from kintag.output.writing import Undoer
from kintag.words import commonest_spellings, matching, word_key


@click.command()
@options.photos_argument
@click.option(
    "--word", metavar="WORDS", multiple=True, help="Take back only these words or patterns."
)
@click.option("-v", "--verbose", is_flag=True, help="List every file, in place of the summary.")
@click.option("--dry-run", is_flag=True, help="Show what would be removed, and change nothing.")
@options.encoding_option
def command(
    paths: tuple[Path, ...],
    word: tuple[str, ...],
    verbose: bool,
    dry_run: bool,
    encoding: str | None,
) -> None:
    """Take back the guesses that annotate --write or review wrote.

    They go from sidecars, captions and the photos themselves, even where the photo has since been
    deleted. Your own keywords stay, and so do those that you confirmed.
    """
    wanted = options.split_words(word)
    if word and not wanted:
        raise click.UsageError("--word needs a word; leave it out to take back every guess.")

    photos = orphans = 0
    removed: list[str] = []  # A word for each photo that lost it.
    with Watch() as watch, Undoer(dry_run=dry_run, encoding=encoding) as undoer:
        files = photos_in(paths, watch, lambda file: is_photo(file) or is_orphan(file))
        for done, path in enumerate(files, start=1):
            change = undoer.undo(path, wanted or None)
            removed += distinct(change.words)
            if is_photo(path):
                photos += bool(change.words)
            else:
                orphans += bool(change.words)
            for problem in change.problems:
                watch.fail(problem)
            if verbose:
                for line in change.lines():
                    click.echo(line)
            else:
                watch.progress("Undoing", done, None)
        watch.clear()

        if not verbose:
            _print_summary(removed)
        if not watch.failures:
            _warn_of_unmatched(wanted, distinct(removed))
        places = counted(photos, "photo")
        if orphans:
            places += f", and from {counted(orphans, 'file')} whose photo is gone"
        if dry_run:
            tell(f"Would remove keywords from {places}.")
        else:
            tell(f"Removed keywords from {places}.")


def _print_summary(removed: list[str]) -> None:
    """Each word with its number of photos, the commonest first."""
    spellings = commonest_spellings(removed)
    counts = Counter(sorted(map(word_key, removed)))
    print_table((spellings[key], counted(count, "photo")) for key, count in counts.most_common())


def _warn_of_unmatched(wanted: list[str], removed: list[str]) -> None:
    if unmatched := [word for word in wanted if not matching([word], removed)]:
        complain(
            f"warning: no photo has the guess {some(unmatched)}. Give a word with all its levels, "
            "as in 'Animals|Dog' or '*|Dog', and end one that holds a comma with a semicolon"
        )

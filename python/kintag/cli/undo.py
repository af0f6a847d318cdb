"""`kintag undo`."""

from pathlib import Path

import click

from kintag.cli import options
from kintag.cli.console import Watch, tell
from kintag.cli.sources import photos_in
from kintag.collection.contents import counted
from kintag.output.writing import Undoer


@click.command()
@options.photos_argument
@click.option("--dry-run", is_flag=True, help="Show what would be removed, and change nothing.")
def command(paths: tuple[Path, ...], dry_run: bool) -> None:
    """Take back the keywords that annotate --write added.

    They go from sidecars, captions and the photos themselves. Your own keywords stay.
    """
    changed = 0
    with Watch() as watch, Undoer(dry_run=dry_run) as undoer:
        for photo in photos_in(paths, watch):
            change = undoer.undo(photo)
            changed += bool(change.words)
            for line in change.lines():
                click.echo(line)
            for problem in change.problems:
                watch.fail(problem)
        tell(
            f"{'Would remove' if dry_run else 'Removed'} keywords from {counted(changed, 'photo')}."
        )

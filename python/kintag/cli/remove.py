"""`kintag remove`."""

from collections import Counter
from pathlib import Path

import click

from kintag.annotator import Annotator
from kintag.cli import options
from kintag.cli.console import Watch, as_shown, complain
from kintag.cli.options import Options
from kintag.cli.sources import photos_in
from kintag.collection.contents import counted
from kintag.data.roster import Roster
from kintag.errors import ImageError, InputError
from kintag.model.corrections import look_up


@click.command()
@options.model_argument
@click.argument("paths", nargs=-1, required=True, metavar="PATH...")
@click.option("--id", "by_id", is_flag=True, help="Take ids, even where a file has such a name.")
@options.machine_options
def command(model: Path, paths: tuple[str, ...], by_id: bool, machine: Options) -> None:
    """Make a model forget photos.

    A PATH is a photo, a folder of them, or an id as `kintag info --ids` lists it.
    """
    with Watch() as watch:
        with Annotator.editing(model, **machine) as annotator:
            annotator.model.scorer_with_photos("remove")
            before = annotator.model.roster
            photos: list[str | Path] = []
            for text in paths:
                if by_id:
                    photos.append(text)
                elif Path(text).is_dir():
                    photos += _known_in(Path(text), annotator, watch)
                elif Path(text).exists():
                    photos.append(Path(text))
                else:
                    photos.append(text)
            annotator.remove(photos)
        watch.clear()
        after = annotator.model.roster
        removed = Counter(before.ids) - Counter(after.ids)
        for name in removed:
            click.echo(f"Removed {as_shown(name)}")
            for survivor in _lookalikes(name, before, after):
                complain(f"warning: the model still has {survivor}, a copy or namesake of {name}")
        click.echo(f"The model has {counted(len(after), 'photo')} left.")


def _lookalikes(name: str, before: Roster, after: Roster) -> set[str]:
    """What may be the removed photo in another place, or as it was before an edit."""
    digest = int(before.digests[before.rows_with_id(name)[0]])
    rows = after.rows_with_digest(digest) + after.rows_with_id(name.removesuffix(f"#{digest:016x}"))
    return {after.ids[row] for row in rows}


def _known_in(folder: Path, annotator: Annotator, watch: Watch) -> list[Path]:
    """A folder's photos that the model has. Untagged ones beside them are no mistake."""
    known = []
    for done, photo in enumerate(photos_in([folder], watch), start=1):
        try:
            rows, digest = look_up(annotator.model, photo, annotator.threads)
            if rows or digest in annotator.model.roster.corrected:
                known.append(photo)
        except ImageError as error:
            watch.fail(error)
        watch.progress("Looking for photos", done, None)
    if not known:
        raise InputError(f"no photo in {folder} is in the model; none was removed")
    return known

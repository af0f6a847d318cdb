"""`kintag remove`."""

from collections import Counter
from pathlib import Path

import click

from kintag.annotator import Annotator
from kintag.cli import options
from kintag.cli.console import Watch, as_cell
from kintag.cli.options import Options
from kintag.cli.sources import photos_in
from kintag.collection.contents import counted
from kintag.errors import ImageError, InputError
from kintag.methods.corrections import rows_of


@click.command()
@options.model_argument
@click.argument("paths", nargs=-1, required=True, metavar="PATH...")
@options.machine_options
def command(model: Path, paths: tuple[str, ...], machine: Options) -> None:
    """Make a model forget photos.

    A PATH is a photo, a folder of them, or an id as `kintag info --ids` lists it.
    """
    with Watch() as watch:
        with Annotator.editing(model, **machine) as annotator:
            before, photos = annotator.ids, list[str | Path]()
            for path in paths:
                photos += _known_in(Path(path), annotator, watch) if Path(path).is_dir() else [path]
            annotator.remove(photos)
        watch.clear()
        removed = Counter(before) - Counter(annotator.ids)
        for name in removed:
            click.echo(f"Removed {as_cell(name)}")
        click.echo(f"The model has {counted(len(before) - removed.total(), 'photo')} left.")


def _known_in(folder: Path, annotator: Annotator, watch: Watch) -> list[Path]:
    """A folder's photos that the model has. Untagged ones beside them are no mistake."""
    known = []
    for done, photo in enumerate(photos_in([folder], watch), start=1):
        try:
            if rows_of(annotator.trained, photo, annotator.threads):
                known.append(photo)
        except ImageError as error:
            watch.fail(error)
        watch.progress("Looking for photos", done, None)
    if not known:
        raise InputError(f"no photo in {folder} is in the model; none was removed")
    return known

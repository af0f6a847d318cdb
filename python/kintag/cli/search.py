"""`kintag search`."""

import json
from pathlib import Path

import click

from kintag.annotator import Annotator
from kintag.cli import options
from kintag.cli.console import Watch, as_shown
from kintag.cli.options import Options
from kintag.cli.sources import photos_in


@click.command()
@options.model_argument
@click.argument("arguments", nargs=-1, required=True, metavar="[WORDS] PATH...")
@click.option("--like", type=options.PATH, help="Rank by likeness to this photo, with no WORDS.")
@click.option("--top", type=options.COUNT, metavar="N", help="Show only the N best photos.")
@options.text_or_jsonl_option
@options.machine_options
def command(
    model: Path,
    arguments: tuple[str, ...],
    like: Path | None,
    top: int | None,
    form: str,
    machine: Options,
) -> None:
    """Rank photos by keywords, or by likeness to one photo.

    WORDS is one argument, such as "sky sunset OR sea NOT boat". The best photo comes first, with
    its score (from 1 down to 0) or its distance (from 0 up).
    """
    if like:
        words = None
        paths = arguments
        score_name = "distance"
    else:
        words = arguments[0]
        paths = arguments[1:]
        score_name = "score"
    if not paths:
        raise click.UsageError("Give the words, and then the photos or folders to search.")
    annotator = Annotator.load(model, **machine)
    with Watch() as watch:
        photos = photos_in([Path(path) for path in paths], watch)
        matches = annotator.search(
            photos, words, like=like, top=top, progress=watch.progress, on_error=watch.fail
        )
        watch.clear()
        for photo, score in matches:
            if form == "jsonl":
                click.echo(json.dumps({"file_name": photo.as_posix(), score_name: score}))
            else:
                click.echo(f"{as_shown(photo)}\t{score:.4g}")

"""`kintag review`."""

import logging
import threading
import webbrowser
from pathlib import Path

import click

from kintag.cli import options
from kintag.cli.console import complain, tell
from kintag.cli.options import Options
from kintag.cli.remembered import remember, review_settings
from kintag.cli.sources import fetch_encoders, tell_of_embedded_verdicts, warn_of_misread
from kintag.collection.contents import counted
from kintag.collection.settings import joined
from kintag.errors import InputError
from kintag.features.cache import cache_folder
from kintag.features.extraction import checked_runtime
from kintag.output.writing import KeywordWriter
from kintag.review.folder import Folder
from kintag.review.problems import Problems
from kintag.review.server import Server
from kintag.review.session import Session
from kintag.review.start import ModelSource
from kintag.review.step_writer import Writers

_PLACES = {"xmp": "sidecars", "embed": "the photos themselves"}


@click.command()
@click.argument("top", type=options.PATH, metavar="FOLDER")
@click.option(
    "--words", metavar="FILE_OR_WORDS", multiple=True, help="Words to offer, as in train."
)
@click.option("--model", type=options.PATH, help="Start from this model, which is not changed.")
@click.option("--features", metavar="A,B", help="As in train; best if there is no --model.")
@click.option(
    "--write",
    type=click.Choice(list(_PLACES)),
    help="Keep decisions in sidecars (the default), or in the photos' own metadata.",
)
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="By default a free one.")
@click.option("--no-browser", is_flag=True, help="Only print the page's address.")
@options.encoding_option
@options.machine_options
def command(
    top: Path,
    words: tuple[str, ...],
    model: Path | None,
    features: str | None,
    write: str | None,
    port: int,
    no_browser: bool,
    encoding: str | None,
    machine: Options,
) -> None:
    """Tag a folder on a page that learns from each decision.

    It starts from the keywords that FOLDER has, or from --words. Each decision is written to the
    photo's sidecar at once, so you can stop with Ctrl-C at any time and go on later. FOLDER
    remembers --words, --features, --model, --write and --encoding until you give others.
    """
    if model and features:
        raise click.UsageError("A model has its features already; give --model or --features.")
    problems = Problems(complain)
    runtime = checked_runtime(**machine)
    settings = review_settings(
        top, words=words, features=features, model=model, encoding=encoding, write=write
    )
    if settings.model and not model and not settings.model.exists():
        raise InputError(f"the model {settings.model} is gone; give --model or --features")
    encoding = settings.encoding
    write = settings.write
    listed = joined(settings.lists)
    folder = Folder(top, encoding, problems.add)
    source = settings.model or str(settings.features)
    start = ModelSource(source, listed, runtime)
    with KeywordWriter(write, encoding=encoding, within=top, synonyms=start.synonyms) as writer:
        writers = Writers(writer, writer.for_sidecars())
        warn_of_misread(dict.fromkeys([*listed.words, *start.saved_words]))
        if not start.can_learn:
            tell("This model keeps no photos, so it ranks but will not learn from your decisions.")
        cache = None
        if runtime.cache:
            cache = cache_folder()
        session = Session(folder, start, writers, problems, cache, tell_of_embedded_verdicts)
        if isinstance(source, str) and (features or not session.has_last_review):
            fetch_encoders(source)  # Otherwise it is here already, and the page need not wait.
            start.open_features()
        server = Server(session, _PLACES[write], port)
        remember(top, settings)
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # Thumbnails always queue.

        photos = counted(len(folder.photos), "photo")
        tell(f"Reviewing {photos}. Decisions go into {_PLACES[write]} at once; Ctrl-C stops.")
        click.echo(server.address)
        if not no_browser:  # A browser that runs in the terminal would not return.
            threading.Thread(target=webbrowser.open, args=[server.address], daemon=True).start()
        with session:
            server.run()

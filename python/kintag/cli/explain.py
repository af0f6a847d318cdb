"""`kintag explain`."""

import json
from pathlib import Path

import click

from kintag.annotator import Annotator
from kintag.cli import options
from kintag.cli.console import as_shown, print_table
from kintag.cli.options import Options
from kintag.decision.evidence import ALL_PHOTOS, CAPTURE, TEXT
from kintag.model.annotation import Vote

# A photo that gets no keyword is explained by the words that came nearest.
_RUNNERS_UP = 3


def _where(vote: Vote) -> str:
    return "" if vote.id in (TEXT, ALL_PHOTOS, CAPTURE) else f"at distance {vote.distance:.4g}"


@click.command()
@options.model_argument
@click.argument("photo", type=options.PATH)
@click.option("--word", "words", multiple=True, help="Explain this word, given or not.")
@click.option("--votes", type=options.COUNT, default=5, help="List this many photos for each word.")
@options.json_option
@options.machine_options
def command(
    model: Path, photo: Path, words: tuple[str, ...], votes: int, as_json: bool, machine: Options
) -> None:
    """Show the tagged photos behind a photo's keywords.

    A word's t-value, or raw score, is the sum of the weights of the neighbours that carry it, the
    share of its text, and what it has learned from all judged photos together.
    """
    annotator = Annotator.load(model, **machine)
    explanation = annotator.explain(photo)
    [annotation] = annotator.annotate([photo])
    scores = dict(zip(annotation.keywords, annotation.scores, strict=True))
    vocabulary = annotator.model.vocabulary
    asked = [vocabulary.words[vocabulary.require(word)] for word in words]
    shown = {
        word: explanation.get(word, [])
        for word in asked or annotation.keywords or list(explanation)[:_RUNNERS_UP]
    }
    if as_json:
        click.echo(json.dumps({word: [vote._asdict() for vote in shown[word]] for word in shown}))
        return
    for word, cast in shown.items():
        if reason := annotator.withheld.get(word):
            click.echo(f"{as_shown(word)}: withheld, as {reason}")
            continue
        verdict = f"score {scores[word]:.2f}" if word in scores else "not given"
        total = float(sum(vote.weight for vote in cast))
        click.echo(f"{as_shown(word)}: {verdict}, t-value {as_shown(total)}")
        heaviest = sorted(cast, key=lambda vote: -abs(vote.weight))
        rows = [["", f"{vote.weight:+.3g}", vote.id, _where(vote)] for vote in heaviest[:votes]]
        if rest := heaviest[votes:]:
            rows.append(["", f"{sum(vote.weight for vote in rest):+.3g}", f"{len(rest)} more", ""])
        print_table(rows)

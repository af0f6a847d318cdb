"""`kintag explain`."""

import json
from itertools import filterfalse
from pathlib import Path

import click

from kintag.annotator import Annotator
from kintag.cli import options
from kintag.cli.console import as_shown, print_table
from kintag.cli.options import Options
from kintag.decision.evidence import ALL_PHOTOS, CAPTURE, TEXT
from kintag.errors import InputError
from kintag.keywords.spelling import without_parents
from kintag.model import explaining, locating
from kintag.model.annotation import Vote
from kintag.model.batch import Batch
from kintag.model.model import Model
from kintag.model.streaming import score_one
from kintag.model.tagging import Tagger
from kintag.output import spotlight

# A photo that gets no keyword is explained by the words that came nearest.
_RUNNERS_UP = 3


def _is_of_a_photo(vote: Vote) -> bool:
    return vote.id not in (TEXT, ALL_PHOTOS, CAPTURE)


def _print_votes(word: str, score: float | None, votes: list[Vote], most_rows: int) -> None:
    """Print a word's heading and its heaviest votes. `score` is None if it was not given."""
    verdict = "not given"
    if score is not None:
        verdict = f"score {score:.2f}"
    total = float(sum(vote.weight for vote in votes))
    click.echo(f"{as_shown(word)}: {verdict}, t-value {as_shown(total)}")

    rows = []
    for vote in filterfalse(_is_of_a_photo, votes):
        rows.append(["", f"{vote.weight:+.3g}", vote.id, ""])
    heaviest = sorted(filter(_is_of_a_photo, votes), key=lambda vote: -abs(vote.weight))
    for vote in heaviest[:most_rows]:
        rows.append(["", f"{vote.weight:+.3g}", vote.id, f"at distance {vote.distance:.4g}"])
    if rest := heaviest[most_rows:]:
        rows.append(["", f"{sum(vote.weight for vote in rest):+.3g}", f"{len(rest)} more", ""])
    print_table(rows)


def _strength_notes(model: Model, batch: Batch, given: list[str]) -> dict[str, str]:
    """For each word that its strength decides, return how that compares with the threshold."""
    if model.recipe.top or model.recipe.min_precision or model.decision.one_label:
        return {}
    found = batch.candidates()
    given_by_context = []
    if batch.context:
        given_by_context = batch.context.given.columns_of(0)

    notes = {}
    entries = zip(found.strength.indices.tolist(), found.strength.data, found.chance, strict=True)
    for word, strength, chance in entries:
        if word in given_by_context:
            continue
        name = model.vocabulary.words[word]
        note = f"strength {strength:.3f}, threshold {found.threshold:.3f}, chance {chance:.2f}"
        if strength > found.threshold and name not in given:
            note += "; another keyword implies it or rules it out"
        notes[name] = note
    return notes


def _panels(
    annotator: Annotator, photo: Path, words: list[str], given: dict[str, float]
) -> list[spotlight.Panel]:
    """Return a panel for each word.

    Some part of a photo always fits a word best, even an absent one, so each note gives the chance.
    """
    model = annotator.model.with_words(words, compete=False)
    batch = score_one(model, photo, threads=annotator.threads)
    chances = model.chances(batch).to_dense()[0]
    regions = locating.regions_in(batch.photos)

    panels = []
    for word, heat in zip(words, locating.heat_maps(model, regions, words), strict=True):
        notes = [f"chance {chances[model.vocabulary.require(word)]:.0%}"]
        if word in annotator.withheld:
            notes = ["withheld"]
        elif annotator.model.vocabulary.number(word) is None:
            notes.append("not in the model")
        elif word not in given:
            notes.append("not given")

        if reason := locating.why_in_no_region(model, word):
            panels.append(spotlight.Panel(word, ", ".join([*notes, reason]), heat=None))
        else:
            panels.append(spotlight.Panel(word, ", ".join(notes), heat))
    return panels


@click.command()
@options.model_argument
@click.argument("photo", type=options.PATH)
@click.option("--word", "words", multiple=True, help="Explain this word, given or not.")
@click.option("--votes", type=options.COUNT, default=5, help="List this many photos for each word.")
@click.option(
    "--picture", type=options.PATH, help="Draw where each word is seen, in this PNG. Needs SigLIP."
)
@options.json_option
@options.machine_options
def command(
    model: Path,
    photo: Path,
    words: tuple[str, ...],
    votes: int,
    picture: Path | None,
    as_json: bool,
    machine: Options,
) -> None:
    """Show the tagged photos behind a photo's keywords.

    A word's t-value, or raw score, is the sum of the weights of the neighbours that carry it, the
    share of its text, and what it has learned from all judged photos together. It is given if its
    strength, which is that score weighted for rare words, exceeds the threshold.

    With --picture, --word may be any text that SigLIP reads.
    """
    if picture:
        spotlight.check_picture_path(picture, photo)
    annotator = Annotator.load(model, **machine)
    vocabulary = annotator.model.vocabulary
    if picture:
        locating.check_can_locate(annotator.model)
        vocabulary = vocabulary.extended([words])
    asked = [vocabulary.words[vocabulary.require(word)] for word in words]

    annotator.model.scorer_with_photos("explain")
    batch = score_one(annotator.model, photo, threads=annotator.threads)
    explanation = explaining.votes_by_word(annotator.model, batch)
    [answer] = Tagger(annotator.model).answers(batch)
    scores = dict(zip(answer.keywords, answer.scores, strict=True))
    words_to_show = asked or answer.keywords or without_parents(explanation)[:_RUNNERS_UP]
    shown = {word: explanation.get(word, []) for word in words_to_show}
    if picture:
        if not shown:
            raise InputError(f"the model has no word for {photo}; name one to draw with --word")
        spotlight.save_picture(picture, photo, _panels(annotator, photo, list(shown), scores))
    if as_json:
        click.echo(json.dumps({word: [vote._asdict() for vote in shown[word]] for word in shown}))
        return
    notes = _strength_notes(annotator.model, batch, answer.keywords)
    for word, word_votes in shown.items():
        if reason := annotator.withheld.get(word):
            click.echo(f"{as_shown(word)}: withheld, as {reason}")
        elif annotator.model.vocabulary.number(word) is None:
            click.echo(f"{as_shown(word)}: not a word of the model, and drawn from its text")
        else:
            _print_votes(word, scores.get(word), word_votes, votes)
            if word in notes:
                click.echo(f"  {notes[word]}")

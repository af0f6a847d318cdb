"""Options that several commands share. Each group reaches its command as one dictionary."""

import functools
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import click

from kintag.data.vocabulary import Vocabulary

Command = Callable[..., Any]
Options = dict[str, Any]

PATH = click.Path(path_type=Path, readable=False)
COUNT = click.IntRange(min=1)

model_argument = click.argument("model", type=PATH)
source_argument = click.argument("source", type=PATH)
photos_argument = click.argument("paths", nargs=-1, required=True, type=PATH, metavar="PATH...")
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
scheduler_option = click.option(
    "--scheduler", metavar="ADDRESS", help="Work on the Dask cluster at this address."
)
encoding_option = click.option(
    "--encoding", metavar="NAME", help="Of photos' IPTC and EXIF texts that name none."
)
words_option = click.option(
    "--words",
    metavar="FILE_OR_WORDS",
    multiple=True,
    help="Words to give even without an example (needs --features best or siglip).",
)
only_untagged_option = click.option(
    "--only-untagged", is_flag=True, help="Skip photos that you have tagged."
)
complete_option = click.option(
    "--complete", is_flag=True, help="Take each photo's own keywords as evidence."
)
text_or_jsonl_option = click.option(
    "--format", "form", type=click.Choice(["text", "jsonl"]), default="text"
)
seed_option = click.option(
    "--seed", type=click.IntRange(min=0), default=0, help="Shuffles the photos into folds."
)


def _group(name: str, **options: Options) -> Callable[[Command], Command]:
    """A decorator that adds `options`, and passes their values in the argument `name`."""

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def gathered(**arguments: Any) -> Any:
            values = {option: arguments.pop(option) for option in options}
            return command(**arguments, **{name: values})

        for option, settings in reversed(options.items()):
            spelled = option.replace("_", "-")
            flags = f"--{spelled}"
            if settings.get("default") is True:
                flags += f"/--no-{spelled}"
            click.option(flags, **settings)(gathered)
        return gathered

    return decorate


def split_words(values: Iterable[str], known: Vocabulary | None = None) -> list[str]:
    """The words of options such as `--deny a,b`. Semicolons let a word hold a comma."""
    words = []
    for value in values:
        if known is not None and known.number(value) is not None:
            words.append(value)
        elif ";" in value:
            words += value.split(";")
        else:
            words += value.split(",")
    return [word.strip() for word in words if word.strip()]


def check_test_or_folds(test: Path | None, folds: int | None) -> None:
    """Refuse `--test` together with `--folds`."""
    if test and folds:
        raise click.UsageError("Give --test or --folds, not both.")


def _read_synonyms(_: click.Context, __: click.Parameter, values: tuple[str, ...]) -> Options:
    pairs = [pair.partition("=") for pair in split_words(values)]
    if not all(word.strip() and preferred.strip() for word, _, preferred in pairs):
        raise click.BadParameter("write each as WORD=PREFERRED, such as men=man.")
    return {word: preferred for word, _, preferred in pairs}


machine_options = _group(
    "machine",
    threads={"type": COUNT, "help": "Keep at most this many threads busy."},
    device={
        "type": click.Choice(["auto", "cpu", "cuda", "mps"]),
        "default": "auto",
        "help": "Where encoders run.",
    },
    cache={"default": True, "help": "Keep encoders' vectors on disk (the default)."},
)

reading_options = _group(
    "reading",
    confirmed={"is_flag": True, "help": "Learn the words that kintag itself suggested, too."},
    photo_folder={"type": PATH, "help": "Where the paths in a table start from."},
    file_column={"metavar": "NAME", "help": "A table's column of file names."},
    keyword_column={"metavar": "NAME", "multiple": True, "help": "A table's column of keywords."},
    separator={"metavar": "MARK", "help": "What joins the keywords in one cell or entry."},
    encoding={"metavar": "NAME", "help": "Of a table, or of IPTC that names none."},
    sheet={"metavar": "NAME", "help": "The sheet of a workbook."},
    labels={"type": PATH, "help": "The XML file that names an ARFF file's labels."},
    class_folders={"is_flag": True, "help": "Take each photo's folder as its keyword."},
)

_LENGTH: dict[str, Options] = {
    "top": {"type": COUNT, "metavar": "N", "help": "Give each photo N words."},
    "min_precision": {
        "type": click.FloatRange(0, 1, min_open=True),
        "metavar": "P",
        "help": "Give only words sure enough that this share of them should be right.",
    },
    "synonyms": {
        "metavar": "WORD=PREFERRED,...",
        "multiple": True,
        "callback": _read_synonyms,
        "help": "Treat words as others.",
    },
}

choosing_options = _group(
    "choosing",
    **_LENGTH,
    min_score={
        "type": click.FloatRange(0, 1),
        "metavar": "S",
        "help": "Give the words whose own score is at least this.",
    },
    allow={"metavar": "WORDS", "multiple": True, "help": "Give only these words or patterns."},
    deny={"metavar": "WORDS", "multiple": True, "help": "Never give these words or patterns."},
    also={
        "metavar": "WORDS",
        "multiple": True,
        "help": "Try these words too, though they have no example (needs best or siglip).",
    },
)

training_options = _group(
    "training",
    features={
        "metavar": "A,B:METRIC",
        "default": "default",
        "help": "Descriptors, or encoders such as best and fast; for mfom, rgb-terms and the like.",
    },
    method={
        "metavar": "NAME",
        "default": "auto",
        "help": "auto, patsi or mfom; or a baseline: jec, tagprop, 2pknn, mlknn, linear.",
    },
    metric={"metavar": "NAME", "help": "For features that name none: l1, l2, cosine, js, ..."},
    transfer={"metavar": "NAME", "help": "Neighbours' weights: t1 to t4, r1 to r4 or kriging."},
    objective={
        "metavar": "NAME",
        "default": "auto",
        "help": "What tuning aims at: balanced, word_f1, micro_f1, det_error, ...",
    },
    k={"type": COUNT, "help": "The number of neighbours, if it is not to be tuned."},
    fusion={"type": click.Choice(["sum", "stacked", "tree"]), "help": "How mfom joins features."},
    exclude={
        "metavar": "WORDS",
        "multiple": True,
        "callback": lambda _, __, values: split_words(values),
        "help": "Never learn these words, or patterns such as 'People|*'.",
    },
    context={"default": True, "help": "Learn from capture time and position (the default)."},
    approximate={"is_flag": True, "help": "Search approximately, for a very large model."},
    **_LENGTH,
)

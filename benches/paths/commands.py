"""Whole commands, each beside the same verb of `peer_script.py`, or another program."""

import shutil

import kintag
import peer_script
from paths import Race, row
from review_client import Review
from workload import (
    corel_folder,
    corel_model,
    corel_photos,
    corel_sample,
    corel_table,
    kintag_command,
    new_folder,
    peer_model,
    python_command,
)

SCRIPT = "the script"
ALL_PHOTOS = 4493
MODELS = {"model of 100": 100, "model of 4,493": ALL_PHOTOS}
NEW = {"1 photo": 1, "499 photos": 499}
TAGGED = {"100 photos": 100, "1,000 photos": 1000}


def script(*arguments):
    return python_command(peer_script.__file__, *arguments)


def command_row(name, sizes, peer=SCRIPT):
    return row(f"`kintag {name}`", peer=peer, covers=[f"kintag {name}"], sizes=sizes)


def changing_models(count, verb, our_arguments, their_arguments):
    """A race of commands that change a model, each time on a fresh copy."""
    ours, theirs = new_folder() / "model.kintag", new_folder() / "model.pickle"

    def reset():
        shutil.copy(corel_model(count), ours)
        shutil.copy(peer_model(count), theirs)

    reset()
    return Race(
        kintag_command(verb, ours, *our_arguments), script(verb, theirs, *their_arguments), reset
    )


@command_row("--help", {"nothing": None}, peer="Python importing click")
def start_up(_):
    return Race(kintag_command("--help"), python_command("-c", "import click"))


@command_row("train", TAGGED)
def train(count):
    table, folder = corel_table(count), new_folder()
    ours = folder / "model.kintag"
    return Race(
        kintag_command("train", table, "-o", ours),
        script("train", table, folder / "model.pickle"),
        reset=lambda: ours.unlink(missing_ok=True),
    )


@command_row("annotate", NEW)
def annotate(count):
    return Race(
        kintag_command("annotate", corel_model(ALL_PHOTOS), corel_folder(count)),
        script("annotate", peer_model(ALL_PHOTOS), corel_folder(count)),
    )


@row("`kintag annotate -o` a CSV file", peer=SCRIPT, covers=["kintag annotate"], sizes=NEW)
def annotate_to_file(count):
    results = new_folder() / "keywords.csv"
    return Race(
        kintag_command("annotate", corel_model(ALL_PHOTOS), corel_folder(count), "-o", results),
        script("annotate", peer_model(ALL_PHOTOS), corel_folder(count)),
    )


@command_row("explain", MODELS)
def explain(count):
    photo = corel_photos("test").images[0]
    return Race(
        kintag_command("explain", corel_model(count), photo),
        script("explain", peer_model(count), photo),
    )


@command_row("search", NEW)
def search(count):
    return Race(
        kintag_command("search", corel_model(ALL_PHOTOS), "sky", corel_folder(count)),
        script("search", peer_model(ALL_PHOTOS), "sky", corel_folder(count)),
    )


@command_row("report", NEW)
def report(count):
    photos, pages = corel_folder(count), new_folder()
    return Race(
        kintag_command("report", corel_model(ALL_PHOTOS), photos, "-o", pages / "ours.html"),
        script("report", peer_model(ALL_PHOTOS), photos, pages / "theirs.html"),
    )


@row(
    "`kintag review`, until all photos are ranked",
    peer="the script's report",
    covers=["kintag review"],
    sizes=NEW,
)
def review(count):
    photos, model = corel_folder(count), corel_model(ALL_PHOTOS)

    def ours():
        with Review(photos, "--model", model) as page:
            page.encoded()

    return Race(ours, script("report", peer_model(ALL_PHOTOS), photos, new_folder() / "page.html"))


@command_row("add", MODELS)
def add(count):
    table = new_folder() / "correction.csv"
    table.write_text(f"file_name,keywords\n{corel_photos('test').images[0]},sky;sun\n")
    return changing_models(count, "add", [table], [table])


@command_row("remove", MODELS)
def remove(count):
    photos, _ = corel_sample(count)
    return changing_models(count, "remove", photos[:1], photos[:1])


@command_row("rename", MODELS)
def rename(count):
    return changing_models(count, "rename", ["sky=heavens"], ["sky", "heavens"])


@command_row("forget", MODELS)
def forget(count):
    return changing_models(count, "forget", ["sky"], ["sky"])


@command_row("info", MODELS)
def info(count):
    return Race(kintag_command("info", corel_model(count)), script("info", peer_model(count)))


@command_row("evaluate", TAGGED)
def evaluate(count):
    table = corel_table(count)
    return Race(kintag_command("evaluate", table), script("evaluate", table, "L1"))


@command_row("compare", TAGGED)
def compare(count):
    table = corel_table(count)
    return Race(
        kintag_command("compare", table, "--features", "grid", "--metrics", "l1,l2"),
        script("evaluate", table, "L1", "L2"),
    )


@command_row("audit", {"100 photos": 100, "500 photos": 500})
def audit(count):
    table = corel_table(count)
    return Race(kintag_command("audit", table), script("audit", table))


@command_row("cache", {"the user's cache": None}, peer="Python's sqlite3")
def cache(_):
    from kintag.features.cache import FeatureCache, cache_folder

    kintag.extract(corel_photos("test").images, "fast", cache=True)  # Else it may not exist yet.
    path = FeatureCache.in_folder(cache_folder()).path
    count = "SELECT feature, count(*) FROM entries GROUP BY feature"
    program = f"import sqlite3; print(sqlite3.connect({str(path)!r}).execute({count!r}).fetchall())"
    return Race(kintag_command("cache"), python_command("-c", program))

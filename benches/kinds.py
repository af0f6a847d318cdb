"""How well the kinds of word are told, and how right a pet's name is after three examples.

python benches/kinds.py [--features best]
"""

import argparse
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import kintag
from harness import data_folder, print_table

LISTS = Path(__file__).with_name("word_kinds")
KINDS = ("subject", "name", "place", "time")
EXAMPLES, DRAWS = 3, 5
PET_NAMES = {
    "`Rex`, `Bella`": "Rex Bella Milo Luna Otto Pippa Sam Nora Felix",
    "`Biscuit`, `Shadow`": "Biscuit Shadow Pepper Ginger Peanut Smokey Patch Cookie Tiger",
}


def kinds_rows(features: str) -> Iterator[list[object]]:
    for table in sorted(LISTS.glob("*.tsv")):
        truth = dict(line.split("\t") for line in table.read_text("utf-8").splitlines())
        found = kintag.Annotator(features, cache=True).fit(words=list(truth)).kinds
        right = Counter(kind for word, kind in truth.items() if found[word] == kind)
        counts = Counter(truth.values())
        by_kind = (f"{right[kind]} of {counts[kind]}" for kind in KINDS)
        yield [table.stem.capitalize(), right.total() / len(truth), *by_kind]


def pet_counts(features: str, names: list[str], are_whole: bool, seed: int) -> np.ndarray:
    """The right guesses, all guesses, and the pets' photos that were not examples."""
    folder, random = data_folder(), np.random.default_rng(seed)
    pets = sorted(
        it
        for it in (folder / "subjects").iterdir()
        if it.name.rstrip("0123456789") in ("cat", "dog")
    )
    coco, voc = (
        kintag.read_collection(folder / "everyday" / f"{it}.csv") for it in ("coco", "voc")
    )
    truth: dict[Path, str | None] = dict.fromkeys([*coco.images, *voc.images])
    taught: dict[Path, list[str]] = {}
    for name, pet in zip(random.permutation(names).tolist(), pets, strict=True):
        photos = sorted(pet.glob("*.jpg"))
        truth |= dict.fromkeys(photos, name)
        taught |= {photos[at]: [name] for at in random.permutation(len(photos))[:EXAMPLES]}
    if are_whole:
        chosen = random.permutation(len(coco))[:60].tolist()
        taught |= {coco.images[at]: coco.keywords[at] for at in chosen}

    annotator = kintag.Annotator(features, cache=True).fit(
        list(truth),
        [taught.get(photo, []) for photo in truth],
        [f"{at:03}" for at in range(len(truth))],
        words=[*coco.words, *names],
        partial=[not are_whole] * len(truth),
    )
    unseen = [photo for photo in truth if photo not in taught]
    given = annotator.predict(unseen, allow=names)
    is_right = [
        name == truth[it] for it, words in zip(unseen, given, strict=True) for name in words
    ]
    return np.array([sum(is_right), len(is_right), sum(bool(truth[it]) for it in unseen)])


def pet_rows(features: str) -> Iterator[list[object]]:
    for such_as, names in PET_NAMES.items():
        for style, are_whole in (("Yeses", False), ("Keywords, beside 60 other photos", True)):
            draws = (pet_counts(features, names.split(), are_whole, it) for it in range(DRAWS))
            right, guesses, wanted = np.sum(list(draws), axis=0).tolist()
            yield [such_as, style, guesses, right / guesses, right / wanted]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", default=["lists", "pets"])
    parser.add_argument("--features", default="best")
    options = parser.parse_args()
    if "lists" in options.tables:
        columns = [f"{kind.capitalize()}s" for kind in KINDS]
        print_table(["List", "Right", *columns], kinds_rows(options.features))
    if "pets" in options.tables:
        columns = ["Names such as", "Examples", "Guesses", "Precision", "Recall"]
        print_table(columns, pet_rows(options.features))


if __name__ == "__main__":
    main()

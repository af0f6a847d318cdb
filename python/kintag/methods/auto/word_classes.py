"""Classifies a text, such as a first name or a town, from its vector under SigLIP's text tower.

A ridge regression on the examples below gives each class a score from about 0 to 1. They are in
several languages, since `best` reads many.
"""

from enum import IntEnum

import numpy as np

from kintag.arrays import Floats
from kintag.methods.auto.text_reader import TextReader

_PENALTY = 0.03


class WordClass(IntEnum):
    """The rows of a classifier. Model files hold them in this order."""

    COMMON_NOUN = 0
    PERSON_NOUN = 1
    OWN_NAME = 2
    PLACE_NAME = 3
    OWN_EVENT = 4


THINGS = (
    *("hat", "key", "lamp", "hammer", "shoe", "ball", "frog", "candle", "woman", "van", "basket"),
    *("guitar", "rabbit", "lemon", "camera", "ladder", "boy", "duck", "mug", "stool"),
)
SCENES = (
    *("night", "autumn", "fog", "countryside", "city", "interior", "valley", "coast"),
    *("wilderness", "aerial view", "wedding", "winter", "storm", "black and white", "festival"),
    *("park", "twilight", "meadow", "street", "lake"),
)
_PEOPLE = (
    *("woman", "boy", "friends", "children", "tourist", "crowd", "Nachbarn", "Mädchen", "Kind"),
    *("Ehepaar", "Gruppe", "pêcheur", "enfant", "bébé"),
)

_EXAMPLES = {
    WordClass.COMMON_NOUN: (
        *(word for word in (*THINGS, *SCENES) if word not in _PEOPLE),
        *("kingfisher", "grey heron", "border collie", "orchid", "oak", "cathedral", "sailing"),
        *("macro", "birthday party", "Christmas", "museum", "Reh", "Buchfink", "Tulpe", "Brücke"),
        *("Wald", "Strand", "Fahrrad", "Umzug", "Spiegelung", "renard", "mésange", "château"),
        *("plage", "randonnée", "fromage", "mariposa", "tramonto"),
    ),
    WordClass.PERSON_NOUN: _PEOPLE,
    WordClass.OWN_NAME: (
        *("Sophie", "John", "David", "Emma Taylor", "Peter Schmidt", "Yuki", "Ahmed", "Priya"),
        *("Carlos", "Aunt Helen", "Lucy", "Oscar", "Toby", "Molly", "Jean-Luc", "Grandpa", "Mum"),
        *("Max", "Bruno", "Oma Gerda", "Uwe", "Katrin", "Lena Hoffmeister", "Mamie", "Camille"),
        *("Thierry Lemarchand", "Giulia", "Anne B.", "Buddy", "Minka"),
    ),
    WordClass.PLACE_NAME: (
        *("London", "France", "California", "Tokyo", "Brazil", "Bavaria", "Sydney", "Tuscany"),
        *("Norway", "Yorkshire", "Lisbon", "Ontario", "Whitby", "Lake Garda", "Ben Nevis"),
        *("Grand Canyon", "Tower Bridge", "Isle of Skye", "Grandad's farm", "our allotment"),
        *("Köln", "Österreich", "Schwarzwald", "Quedlinburg", "Bodensee", "Omas Garten"),
        *("Espagne", "Annecy", "Saint-Malo", "Gorges du Verdon", "chez Mamie"),
    ),
    WordClass.OWN_EVENT: (
        *("Tom's 40th", "Sarah and Nick's wedding", "Lucy's christening", "our honeymoon"),
        *("Emma's graduation", "Lenas Einschulung", "Hochzeit Jan und Eva", "Opas 80."),
        *("mariage de Claire", "les 60 ans de Papa"),
    ),
}


def classifier(reader: TextReader) -> Floats:
    """Fit the classifier, of shape (classes, columns + 1): each class's weights, then its bias."""
    examples = [word for of_class in _EXAMPLES.values() for word in of_class]
    vectors = reader.alone(examples).astype(np.float64)
    classes = np.repeat(list(_EXAMPLES), [len(of_class) for of_class in _EXAMPLES.values()])
    targets = np.eye(len(WordClass))[classes]

    # There are fewer examples than columns, so the regression is solved in its dual form.
    centre = vectors.mean(axis=0)
    class_shares = targets.mean(axis=0)
    centred = vectors - centre
    gram = np.einsum("ac,bc->ab", centred, centred) + _PENALTY * np.eye(len(examples))
    weights = np.einsum("ek,ec->kc", np.linalg.solve(gram, targets - class_shares), centred)
    bias = class_shares - (weights * centre).sum(axis=1)
    return np.column_stack([weights, bias]).astype(np.float32)


def class_scores(weights: Floats, reader: TextReader, texts: list[str]) -> dict[str, Floats]:
    """For each text, return the score of each `WordClass`."""
    if not texts:
        return {}
    scores = np.einsum("tc,kc->tk", reader.alone(texts), weights[:, :-1]) + weights[:, -1]
    return dict(zip(texts, scores, strict=True))

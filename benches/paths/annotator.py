"""`Annotator` and the functions beside it. "The script" is `peer_script.py`."""

import copy
import shutil

import numpy as np

import kintag
import peer_script
from harness import THREADS, data_folder
from paths import Race, row
from peer_script import PeerTagger
from splits import Split, as_matrix
from workload import corel_model, corel_photos, corel_sample, new_folder, peer_model

SCRIPT = "the script"
ALL_PHOTOS = 4493
TAGGED = {"100 photos": 100, "4,493 photos": ALL_PHOTOS}
MODELS = {"model of 100": 100, "model of 4,493": ALL_PHOTOS}
NEW = {"1 photo": 1, "499 photos": 499}


def both_models(count=ALL_PHOTOS):
    """kintag's default model and the script's, of the same photos."""
    annotator = kintag.Annotator.load(corel_model(count), threads=THREADS)
    return annotator, PeerTagger.load(peer_model(count))


def new_photos(count):
    return corel_photos("test").images[:count]


@row("Files to vectors, `grid`", peer=SCRIPT, covers=["extract"], sizes=NEW)
def extracting(count):
    photos = new_photos(count)
    return Race(
        lambda: kintag.extract(photos, "grid", threads=THREADS),
        lambda: peer_script.describe(photos),
    )


@row("`fit` on files", peer=SCRIPT, covers=["Annotator.fit"], sizes=TAGGED)
def fitting(count):
    photos, keywords = corel_sample(count)
    return Race(
        lambda: kintag.Annotator(threads=THREADS).fit(photos, keywords),
        lambda: PeerTagger.fit(photos, keywords),
    )


@row(
    "`fit` on SigLIP vectors",
    peer="scikit-learn's RidgeCV",
    covers=["Annotator.fit"],
    sizes=TAGGED,
)
def fitting_vectors(count):
    from sklearn.linear_model import RidgeCV

    split = Split.embedded(data_folder() / "corel5k", "siglip-base")
    split = split.trained_on(np.linspace(0, len(split.X) - 1, count, dtype=int))
    labels = as_matrix(split.keywords, split.words).astype(np.float32)
    return Race(
        lambda: split.fit(threads=THREADS),
        lambda: RidgeCV(np.logspace(-2, 3, 6)).fit(split.X, labels),
    )


@row("`refit`", peer=SCRIPT, covers=["Annotator.refit"], sizes=MODELS)
def refitting(count):
    annotator, peer = both_models(count)
    return Race(annotator.refit, peer.tuned)


@row("`predict`, `patsi` on `grid`", peer=SCRIPT, covers=["Annotator.predict"], sizes=NEW)
def predicting(count):
    """Both sides run the same method, with the same k and threshold."""
    annotator = kintag.Annotator.load(corel_model(ALL_PHOTOS, "grid", "patsi"), threads=THREADS)
    peer, photos = PeerTagger.load(peer_model(ALL_PHOTOS)), new_photos(count)
    peer.k, peer.threshold = annotator.info()["k"], annotator.info()["threshold"]
    return Race(lambda: annotator.predict(photos), lambda: peer.predict(photos))


@row(
    "`annotate` from a generator, to records",
    peer=SCRIPT,
    covers=["Annotator.annotate", "Annotation"],
    sizes=NEW,
)
def annotating(count):
    (annotator, peer), photos = both_models(), new_photos(count)

    def ours():
        return [each.to_dict() for each in annotator.annotate(photo for photo in photos)]

    def theirs():
        pairs = zip(photos, peer.predict(photos), strict=True)
        return [{"file_name": str(photo), "keywords": words} for photo, words in pairs]

    return Race(ours, theirs)


@row("`predict_proba`", peer=SCRIPT, covers=["Annotator.predict_proba"], sizes=NEW)
def scoring_every_word(count):
    (annotator, peer), photos = both_models(), new_photos(count)
    return Race(
        lambda: annotator.predict_proba(photos),
        lambda: peer.scores(peer_script.describe(photos)),
    )


@row("`score`", peer=SCRIPT, covers=["Annotator.score"], sizes={"10 photos": 10, "499 photos": 499})
def scoring(count):
    (annotator, peer), photos = both_models(), new_photos(count)
    keywords = corel_photos("test").keywords[:count]
    words = peer.words.tolist()

    def theirs():
        given = peer.scores(peer_script.describe(photos)) > peer.threshold
        return peer_script.word_f1(as_matrix(keywords, words), given)

    return Race(lambda: annotator.score(photos, keywords), theirs)


@row("`explain`", peer=SCRIPT, covers=["Annotator.explain", "Vote"], sizes=MODELS)
def explaining(count):
    (annotator, peer), [photo] = both_models(count), new_photos(1)
    return Race(lambda: annotator.explain(photo), lambda: peer.explain(photo))


@row("`search` for a word", peer=SCRIPT, covers=["Annotator.search"], sizes=NEW)
def searching(count):
    (annotator, peer), photos = both_models(), new_photos(count)
    return Race(lambda: annotator.search(photos, "sky"), lambda: peer.search(photos, "sky"))


@row("`search` by likeness", peer=SCRIPT, covers=["Annotator.search"], sizes=NEW)
def searching_alike(count):
    (annotator, _), photos = both_models(), new_photos(count)
    like = corel_photos().images[0]

    def theirs():
        differences = peer_script.describe(photos) - peer_script.grid(like)
        return np.argsort(np.abs(differences).sum(axis=1))

    return Race(lambda: annotator.search(photos, like=like), theirs)


# A shallow copy of an annotator can change while the original stays as it is.


@row("`add` one photo", peer=SCRIPT, covers=["Annotator.add"], sizes=MODELS)
def adding(count):
    (annotator, peer), photos = both_models(count), new_photos(1)
    keywords = corel_photos("test").keywords[:1]
    return Race(
        lambda: copy.copy(annotator).add(photos, keywords),
        lambda: peer.added(photos, keywords),
    )


@row("`remove` one photo", peer=SCRIPT, covers=["Annotator.remove"], sizes=MODELS)
def removing(count):
    annotator, peer = both_models(count)
    ids = annotator.ids[:1]
    return Race(lambda: copy.copy(annotator).remove(ids), lambda: peer.without_photo(peer.ids[0]))


@row("`rename` a word", peer=SCRIPT, covers=["Annotator.rename"], sizes=MODELS)
def renaming(count):
    annotator, peer = both_models(count)
    return Race(
        lambda: copy.copy(annotator).rename({"sky": "heavens"}),
        lambda: peer.renamed("sky", "heavens"),
    )


@row("`forget` a word", peer=SCRIPT, covers=["Annotator.forget"], sizes=MODELS)
def forgetting(count):
    annotator, peer = both_models(count)
    return Race(lambda: copy.copy(annotator).forget(["sky"]), lambda: peer.without_word("sky"))


@row("`info`", peer=SCRIPT, covers=["Annotator.info"], sizes=MODELS)
def summarising(count):
    annotator, peer = both_models(count)
    return Race(annotator.info, peer.info)


@row("`save`", peer="pickle", covers=["Annotator.save"], sizes=MODELS)
def saving(count):
    (annotator, peer), folder = both_models(count), new_folder()
    return Race(lambda: annotator.save(folder / "ours"), lambda: peer.save(folder / "theirs"))


@row("`load`", peer="pickle", covers=["Annotator.load"], sizes=MODELS)
def loading(count):
    ours, theirs = corel_model(count), peer_model(count)
    return Race(
        lambda: kintag.Annotator.load(ours, threads=THREADS), lambda: PeerTagger.load(theirs)
    )


@row("`editing`, with no change", peer="pickle", covers=["Annotator.editing"], sizes=MODELS)
def editing(count):
    folder = new_folder()
    our_file = shutil.copy(corel_model(count), folder)
    their_file = shutil.copy(peer_model(count), folder)

    def ours():
        with kintag.Annotator.editing(our_file, threads=THREADS):
            pass

    return Race(ours, lambda: PeerTagger.load(their_file).save(their_file))


@row(
    "`clone` and `set_params`",
    peer="the same on scikit-learn's k-neighbours",
    covers=["Annotator.get_params", "Annotator.set_params", "Space"],
    sizes={"one estimator": None},
)
def cloning(_):
    from sklearn.base import clone
    from sklearn.neighbors import KNeighborsClassifier

    annotator, peer = kintag.Annotator(kintag.Space("grid", "l1")), KNeighborsClassifier()
    return Race(
        lambda: clone(annotator).set_params(k=8), lambda: clone(peer).set_params(n_neighbors=8)
    )


@row(
    "`evaluate` in 4 folds",
    peer=SCRIPT,
    covers=["evaluate"],
    sizes={"100 photos": 100, "1,000 photos": 1000},
)
def evaluating(count):
    photos, keywords = corel_sample(count)
    return Race(
        lambda: kintag.evaluate((photos, keywords), threads=THREADS),
        lambda: peer_script.evaluate(peer_script.describe(photos), keywords),
    )

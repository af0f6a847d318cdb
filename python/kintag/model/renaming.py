"""Renaming, merging and forgetting words, with no retraining."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import compress

import numpy as np

from kintag.arrays import Integers, no_progress
from kintag.data.kinds import Kind
from kintag.data.vocabulary import as_words
from kintag.decision.context.rules import ContextRules
from kintag.errors import InputError
from kintag.methods.auto.kinds import presume
from kintag.methods.auto.places import renamed_places
from kintag.methods.auto.scorer import Auto
from kintag.model.model import Model
from kintag.model.updates import Edit, edited
from kintag.words import matching, word_key


def with_names(model: Model, names: Mapping[str, str], threads: int) -> Model:
    """All at once, so that two words can swap. Words that come to share a name are merged."""
    if not isinstance(names, Mapping):
        raise InputError("names must map each word to its new name, as in {'men': 'man'}")
    if len(as_words([*names, *names.values()], "names")) != 2 * len(names):
        raise InputError("a word cannot have a blank name")
    numbered = {model.vocabulary.require(word): name for word, name in names.items()}
    if len(numbered) < len(names):
        raise InputError("a word is renamed twice, under two of its spellings")
    vocabulary, into = model.vocabulary.renamed(numbered)
    model, stays = replace(model, vocabulary=vocabulary), into == np.arange(len(into))
    if context := model.decision.context:
        is_renamed = stays & np.isin(np.arange(len(into)), list(numbered))
        context = renamed_places(context, vocabulary.words, is_renamed)
        model = replace(model, decision=replace(model.decision, context=context))
    if stays.all() and not (numbered and isinstance(model.scorer, Auto)):
        return model
    model, read_again = _with_new_names_read(model, [word for word in numbered if stays[word]])
    judged = model.scorer_with_photos("merging words").judged.merged(into)

    # Nameless, a word that has joined another is not kept for being listed.
    words = tuple(word if stay else "" for word, stay in zip(vocabulary.words, stays, strict=True))
    model = replace(model, vocabulary=replace(vocabulary, words=words))
    if context := model.decision.context:
        model = replace(model, decision=replace(model.decision, context=context.merged(into)))
    return edited(model, Edit(judged, model.roster, relearn=read_again), threads)


def _with_new_names_read(model: Model, renamed: list[int]) -> tuple[Model, Integers]:
    """Judge afresh the renamed words that have no example, and so only a name to go by.

    A subject keeps its text, so that it means what it did, unless its new name is a place or a
    time: `Bristl` may have been read as a subject, but `Bristol` is a town.
    """
    scorer, words = model.scorer, len(model.vocabulary)
    if not isinstance(scorer, Auto):
        return model, np.empty(0, np.int64)
    is_unread = np.isin(np.arange(words), renamed) & (model.examples == 0)
    if scorer.texts:
        subjects = np.flatnonzero(is_unread & ~scorer.texts.is_proper_noun).tolist()
        for word, presumed in zip(subjects, presume(model.vocabulary, subjects, None), strict=True):
            is_unread[word] = presumed.kind in (Kind.PLACE, Kind.TIME)
    if context := model.decision.context:
        context = context.with_rules_of(ContextRules.empty(words), is_unread & ~context.is_mapped)
        model = replace(model, decision=replace(model.decision, context=context))
    unread = np.flatnonzero(is_unread)
    compete = bool(scorer.texts and len(unread))
    return model.with_texts_read(model.vocabulary, unread.tolist(), compete, no_progress), unread


def without_words(model: Model, patterns: Iterable[str], threads: int) -> Model:
    """Photos stay, even with no word left, since they still show what the other words are not."""
    judged = model.scorer_with_photos("forget").judged
    vocabulary = model.vocabulary
    gone = np.zeros(len(vocabulary), bool)
    patterns = as_words(patterns, "words")
    for pattern in patterns:
        gone[list(map(vocabulary.require, vocabulary.expanded([pattern]) or [pattern]))] = True
    if gone.all():
        raise InputError("that would leave the model without a word; delete its file instead")
    # A synonym may lead to a word that fits a pattern, though no photo has brought it yet.
    unknown = [word for word in vocabulary.synonyms.values() if vocabulary.number(word) is None]
    names = [*matching(patterns, unknown), *compress(vocabulary.words, gone)]
    forgotten = set(map(word_key, names))
    synonyms = {key: it for key, it in vocabulary.synonyms.items() if word_key(it) not in forgotten}
    listed = {key: it for key, it in vocabulary.listed.items() if not gone[vocabulary.require(key)]}
    model = replace(model, vocabulary=replace(vocabulary, synonyms=synonyms, listed=listed))
    into = np.where(gone, -1, np.arange(len(gone)))
    return edited(model, Edit(judged.merged(into), model.roster), threads)

"""Presumes each word's kind before any example, from the list, its parents and its text.

A word's parents put it in a `Branch`, such as people or places. A few rules then decide some words
outright. Any other gets the kind with the highest score, after bonuses for its branch and capital.
docs/methods/kinds.md has the rules in order, with examples.
"""

from collections.abc import Callable, Mapping, Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from kintag.arrays import Floats
from kintag.data.kinds import Kind
from kintag.data.vocabulary import Vocabulary
from kintag.decision.constants import CONSTANTS
from kintag.decision.context.years import YEAR
from kintag.decision.places.gazetteer import PlaceLevel
from kintag.decision.places.lookup import find_place
from kintag.keywords.headings import Branch, branch_named, is_sensitive
from kintag.keywords.spelling import levels
from kintag.methods.auto.word_classes import WordClass

Classify = Callable[[list[str]], Mapping[str, Floats]]
"""A function from texts to each one's scores for the `WordClass`es."""


class Belief(IntEnum):
    """When a word's text is believed to describe its photos. Model files hold these numbers.

    SigLIP has seen many dogs called `Biscuit`, so such a text picks out any dog a little. A word
    whose kind is in doubt must therefore *prove* its text, by giving most examples a good chance.
    """

    NEVER = 0
    """For a certain name, place or time, a sensitive word, or a heading that only groups."""
    ONCE_PROVED = 1
    """For a doubtful name, place or time: not until its examples prove the text."""
    UNTIL_DISPROVED = 2
    """For a doubtful subject: until it has examples, and then only if they prove the text."""
    ALWAYS = 3
    """For a certain subject or a description. Examples can still lower the trust in it."""


class Presumption(NamedTuple):
    """What one word is taken for.

    Attributes:
        text: The text that SigLIP is to encode for it, unless that is never believed.
        parent: The subject that it is a sort of, such as `Birds` for `Birds|Crane`, or "".
    """

    kind: Kind
    belief: Belief = Belief.NEVER
    text: str = ""
    parent: str = ""


class _Classified(NamedTuple):
    """A word's likeliest kind, and whether that is beyond doubt."""

    kind: Kind
    is_sure: bool


class _Bonus(NamedTuple):
    """How a branch changes the scores of the words under it.

    Attributes:
        kind: The kind that it favours.
        size: What that kind's score gains, as a share of `CONSTANTS.parent_bonus`.
        takes_any_proper_noun: Whether that score first rises to the best of name, place and time.
            `People|Paris` reads as a place, which shows just as well that it is no subject.
        tie_break: A further small gain.
    """

    kind: Kind
    size: float
    takes_any_proper_noun: bool = False
    tie_break: float = 0.0


_BONUSES = {
    Branch.PEOPLE: _Bonus(Kind.NAME, 1.0, takes_any_proper_noun=True),
    Branch.PLACES: _Bonus(Kind.PLACE, 0.5, takes_any_proper_noun=True, tie_break=1e-3),
    Branch.WITHIN_A_PLACE: _Bonus(Kind.PLACE, 1.0, takes_any_proper_noun=True),
    Branch.EVENTS: _Bonus(Kind.TIME, 0.5, tie_break=1e-3),
    Branch.OF_A_SUBJECT: _Bonus(Kind.SUBJECT, 1.0),
    Branch.SUBJECTS: _Bonus(Kind.SUBJECT, 0.5),
    Branch.ANIMALS_WITH_NAMES: _Bonus(Kind.SUBJECT, 0.5),
    # Every word under `Branch.DATES` is a time by rule, and is never scored.
}

# The branches of proper nouns, with the kind that the heading itself has.
_PROPER_NOUN_BRANCHES = {
    Branch.PEOPLE: Kind.NAME,
    Branch.PLACES: Kind.PLACE,
    Branch.WITHIN_A_PLACE: Kind.PLACE,
    Branch.EVENTS: Kind.TIME,
    Branch.DATES: Kind.TIME,
}

# Without a text tower, every word has these class scores: it reads weakly as a common noun.
_DEFAULT_CLASS_SCORES = np.eye(len(WordClass), dtype=np.float32)[WordClass.COMMON_NOUN] / 4


def presume(
    vocabulary: Vocabulary, numbers: Sequence[int], classify: Classify | None
) -> list[Presumption]:
    """Presume the words with these numbers. `classify` is None without a text tower."""
    words = {number: vocabulary.words[number] for number in numbers}

    # Classify the parents that are no known heading, to find each word's branch.
    parents = {level for word in words.values() for level in levels(word)[:-1]}
    parents = {level for level in parents if not branch_named(level)}
    class_scores: dict[str, Floats] = {}
    if classify:
        class_scores.update(classify(sorted(parents)))
    branches = {number: _branch_of(word, class_scores) for number, word in words.items()}

    # The text tower is slow, and a list may have thousands of towns that a rule decides.
    by_rule = {number: _kind_by_rule(number, branches[number], vocabulary) for number in words}
    if classify:
        undecided = {levels(words[number])[-1] for number in words if by_rule[number] is None}
        class_scores.update(classify(sorted(undecided - parents)))

    presumptions = []
    for number in numbers:
        word, branch, kind = words[number], branches[number], by_rule[number]
        if kind is None:
            classified = _kind_by_text(word, branch, class_scores.get(levels(word)[-1]))
        else:
            classified = _Classified(kind, is_sure=True)
        presumptions.append(_with_text(number, classified, branch, vocabulary))
    return presumptions


def as_subjects(vocabulary: Vocabulary, numbers: Sequence[int]) -> list[Presumption]:
    """Take these words for subjects, as a search for `Eiffel Tower` does."""
    texts = [levels(vocabulary.words[number])[-1] for number in numbers]
    return [Presumption(Kind.SUBJECT, Belief.ALWAYS, text) for text in texts]


def _branch_of(word: str, class_scores: Mapping[str, Floats]) -> Branch | None:
    """Return the branch that a word's parents put it in, reading them from the top level down."""
    branch = None
    for level in levels(word)[:-1]:
        heading = branch_named(level)
        if branch is Branch.PEOPLE and heading is not Branch.SUBJECTS:
            continue  # As in `Pets|Dogs|Rex`, or `People|Holidays|Anna`.
        if branch is Branch.WITHIN_A_PLACE and " " in level:
            heading = None  # `United States` and `New World` are no headings.

        if YEAR.search(level):
            branch = Branch.EVENTS
        elif heading:
            branch = heading
        else:
            branch = _branch_by_text(branch, class_scores.get(level))
    return branch


def _branch_by_text(above: Branch | None, class_scores: Floats | None) -> Branch | None:
    """Return the branch under a parent that is no known heading, given the branch `above` it."""
    if above in (Branch.PLACES, Branch.WITHIN_A_PLACE):
        return Branch.WITHIN_A_PLACE
    if above in (Branch.SUBJECTS, Branch.OF_A_SUBJECT, Branch.ANIMALS_WITH_NAMES):
        return Branch.OF_A_SUBJECT
    if class_scores is None or above is Branch.DATES:
        return above

    word_class = WordClass(int(class_scores.argmax()))
    if word_class is WordClass.PLACE_NAME:
        return Branch.WITHIN_A_PLACE
    if above is Branch.EVENTS or word_class is WordClass.OWN_EVENT:
        return Branch.EVENTS
    if word_class is WordClass.COMMON_NOUN:
        return Branch.OF_A_SUBJECT
    return Branch.PEOPLE


def _kind_by_rule(number: int, branch: Branch | None, vocabulary: Vocabulary) -> Kind | None:
    """Return a word's kind if a rule decides it without the text tower, or else None."""
    word = vocabulary.words[number]
    last = levels(word)[-1]
    stated = vocabulary.stated_kind(word)
    if stated is not None:
        return stated
    if vocabulary.tree.has_children[number]:
        heading = branch_named(last)
        if heading:
            return _PROPER_NOUN_BRANCHES.get(heading, Kind.SUBJECT)
        if branch is Branch.PEOPLE:
            return Kind.NAME
    if branch is Branch.DATES or (YEAR.search(last) and branch is not Branch.OF_A_SUBJECT):
        return Kind.TIME
    if branch is Branch.OF_A_SUBJECT and last.islower():
        return Kind.SUBJECT
    if branch is Branch.WITHIN_A_PLACE and not last.islower() and find_place(word):
        return Kind.PLACE
    return None


def _kind_by_text(word: str, branch: Branch | None, class_scores: Floats | None) -> _Classified:
    """Choose a word's kind by its scores. `class_scores` is None without a text tower."""
    last = levels(word)[-1]
    has_capital = not last.islower()
    has_text_tower = class_scores is not None
    if class_scores is None:
        class_scores = _DEFAULT_CLASS_SCORES

    # Few people write a name in lower case, so the parents of such a word count for less.
    parent_bonus = CONSTANTS.parent_bonus
    if has_text_tower and not has_capital:
        parent_bonus /= 2
    scores = _kind_scores(last, branch, class_scores, parent_bonus)

    may_be_name = has_capital and branch in (None, Branch.ANIMALS_WITH_NAMES)
    if may_be_name:
        scores[Kind.NAME] += CONSTANTS.capital_bonus
    elif branch is None:
        scores[Kind.SUBJECT] += CONSTANTS.capital_bonus

    # Loading the gazetteer takes a second, so it is asked only about words that may be places.
    if has_text_tower:
        reads_like_a_place = scores[Kind.PLACE] > scores.max() - CONSTANTS.gazetteer_margin
    else:
        reads_like_a_place = has_capital
    is_under_places = branch in (Branch.PLACES, Branch.WITHIN_A_PLACE)
    may_be_place = is_under_places or (reads_like_a_place and branch in (None, Branch.EVENTS))
    if may_be_place and _is_well_known_place(word):
        return _Classified(Kind.PLACE, is_sure=is_under_places or has_capital)

    kind = Kind(int(scores.argmax()))
    if kind is Kind.SUBJECT:
        reads_like_a_name = class_scores[WordClass.OWN_NAME] >= CONSTANTS.name_like_score
        return _Classified(kind, is_sure=not (may_be_name and reads_like_a_name))
    is_weak_place = kind is Kind.PLACE and class_scores[WordClass.PLACE_NAME] < CONSTANTS.sure_lead
    if is_weak_place and branch is None:
        # A name is the safer mistake, since one example would spread a place over a whole town.
        return _Classified(Kind.NAME, is_sure=False)
    has_clear_lead = bool(scores[kind] - scores[Kind.SUBJECT] > CONSTANTS.sure_lead)
    return _Classified(kind, is_sure=branch in _PROPER_NOUN_BRANCHES or has_clear_lead)


def _kind_scores(
    last_level: str, branch: Branch | None, class_scores: Floats, parent_bonus: float
) -> Floats:
    """Return a word's score for each `Kind`, with the bonus of its branch."""
    common_noun, person_noun, name, place, event = class_scores
    scores = np.array([common_noun + person_noun, name, place, event])
    if branch is None:
        return scores

    bonus = _BONUSES[branch]
    if bonus.takes_any_proper_noun:
        scores[bonus.kind] = max(name, place, event)
    if branch is Branch.EVENTS:
        has_owner = " " in last_level  # As `Tom's party` has, which reads as a name.
        scores[Kind.TIME] = max(name * has_owner, event)

    scores[bonus.kind] += parent_bonus * bonus.size
    scores[bonus.kind] += bonus.tie_break
    if branch is Branch.EVENTS and any(map(str.isdigit, last_level)):  # As in `Tom's 40th`.
        scores[Kind.TIME] += parent_bonus
    return scores


def _is_well_known_place(word: str) -> bool:
    """Return whether a word names a region or a large town. Nearly any word names some hamlet."""
    place = find_place(word)
    if not place:
        return False
    return place.level <= PlaceLevel.REGION or place.population >= CONSTANTS.known_town_population


def _with_text(
    number: int, classified: _Classified, branch: Branch | None, vocabulary: Vocabulary
) -> Presumption:
    """Choose the text that is encoded for a word, and when that text is believed."""
    word = vocabulary.words[number]
    *parents, last = levels(word)
    kind = classified.kind

    description = vocabulary.description(word)
    if description:
        return Presumption(kind, Belief.ALWAYS, description)
    if kind is not Kind.SUBJECT:
        if classified.is_sure:
            return Presumption(kind, Belief.NEVER)
        return Presumption(kind, Belief.ONCE_PROVED, last)

    only_groups = vocabulary.tree.has_children[number] and branch_named(last) is Branch.SUBJECTS
    if only_groups or is_sensitive(last, branch):
        return Presumption(kind, Belief.NEVER)
    parent = ""
    if branch in (Branch.OF_A_SUBJECT, Branch.ANIMALS_WITH_NAMES):
        parent = parents[-1]
    if classified.is_sure:
        return Presumption(kind, Belief.ALWAYS, last, parent)
    return Presumption(kind, Belief.UNTIL_DISPROVED, last, parent)

"""Every constant that shapes what `auto` and the decision learn, in one record.

None was fitted to a single collection. `benches/ablation.py` switches the heuristics off in turn,
and docs/methods/ablation.md has what each is worth. Sizes that only bound time or memory stand
beside their code.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Constants:
    """A deviation is that of a Gaussian prior, in log-odds."""

    # A word's text

    text_coefficients: tuple[float, float, float] = (-0.5, 1.25, -0.8)
    """Before tuning, the log-odds are a constant plus these weights of the margin and the rivals.
    They are honest on Corel5k, and modest on COCO, VOC and the scenes."""
    text_deviations: tuple[float, float, float] = (1.8, 0.6, 0.6)
    """How far tuning is expected to move those three."""
    unlisted_rival: float = 4.0
    """The margin of a rival that every word has, since a photo may show none of the words."""
    apt_share: float = 0.8
    """Before tuning, the share of words whose text describes their photos."""
    unexplained_examples: float = 0.2
    """The share of its examples that even an apt text does not pick out."""
    proper_noun_lead: float = 0.6
    """A text is a name if it lies this much nearer to names or places than to subjects."""

    # A word's discriminant

    base_log_odds: float = -4.5
    """Where a word starts if it has no text to trust."""
    bias_deviation: float = 1.8
    slope_deviation: float = 0.3
    """Of the factor on the text's log-odds."""
    deviation_with_text: float = 1.5
    deviation_without_text: float = 5.0
    """Of what the weights add to a typical photo's log-odds."""
    fair_absences: float = 30.0
    """The first doubles once this many whole photos lack the word, and some have it."""
    rare_word_power: float = 0.15
    """The deviations hold for a word on ten whole photos, and fall with this power of that."""
    column_shrinkage: float = 0.1
    """Columns are standardised, with this share of the mean variance added to each one's."""
    verdict_weight: float = 2.0
    """A yes or no counts this many times as much as a word's presence or absence on a photo."""

    # Photos that nobody judged for a word

    anchor_weight: float = 25.0
    """For each unexpected yes, this many such photos are held to their earlier chance."""
    expected_share: float = 0.05
    """A yes was expected if its photo ranked in this top share of the collection."""
    yeses_per_absence: float = 10.0
    """How many yeses on wholly keyworded photos need no anchor, for each such photo without it."""
    passed_over_weight: float = 1.0
    """Of a photo that ranked above most verdicts on a word, and yet got none."""

    # Neighbours

    vote_share: float = 0.6
    """The neighbours' usual share in a score, from which tuning starts."""
    vote_share_strength: float = 1.0
    """What moving that share by 1 must save in squared error."""
    vote_share_bonus: float = 0.3
    """Squared error is ruled by common words, and rare ones gain more from neighbours. So the
    neighbours also get this part of the share that is left."""
    completing_vote_share: float = 0.85
    """Their least share for a photo that has known words."""
    vote_discount: float = 0.035
    """What votes for an unlikely word lose for each unit of its log-odds below -2."""
    copy_radius: float = 0.6
    """Within this multiple of the distance that marks a copy, a photo takes another's verdicts."""

    # Words that pixels cannot tell

    trip_gap_hours: float = 72.0
    longest_trip_hours: float = 21 * 24.0
    """A trip ends at a longer gap, or for someone who takes photos every day, at this length."""
    fewest_judged: int = 10
    """With fewer examples a word is not withheld, kept to a trip, or promised a precision."""
    found_by_text: float = 0.15
    """A word is a subject if its text alone gives most of its examples this chance."""
    poor_skill: float = 0.4
    good_skill: float = 0.7
    nearly_perfect_skill: float = 0.9
    """Time or place may tell a word with good skill, if the pixels' is poor or it is all but
    perfect itself. Skill is the correlation between held-out scores and the truth."""
    clear_lead: float = 0.1
    """Time tells any word that covers its trips. On other trips, place must beat it by this."""
    fewest_seasons: int = 3
    """The trips that a word must be on to be learned as a season."""

    # The decision

    fewest_tuned_beside_a_list: int = 12
    """Tuning on fewer photos does worse than the settings that a list of words starts with."""
    text_threshold: float = 0.2
    usual_threshold: float = 0.3
    """Before tuning, the threshold moves from the first to the second as examples come in."""
    enough_right: int = 50
    """The right words on held-out photos at which tuning has wholly replaced the priors."""
    shift_deviation: float = 0.7
    tilt_deviation: float = 0.3
    """How far one word's calibration strays from the common curve."""


CONSTANTS = Constants()

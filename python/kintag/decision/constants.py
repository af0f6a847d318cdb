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

    whole_coefficients: tuple[float, float, float] = (-0.5, 0.8, 0.45)
    """The log-odds are a constant, plus these weights of the photo's share and margin."""
    region_coefficients: tuple[float, float, float, float] = (0.1, 0.45, 0.85, 0.2)
    """With regions: a constant, and the weights of the photo's share and of the best region's share
    and margin. Both sets rank well on COCO, VOC, the scenes and Corel5k alike. Their level is that
    of Corel5k, whose photos have only their main words, and examples move it from there."""
    untuned_shift: float = 0.85
    shift_halved_by: int = 5
    """On completely labelled photos that level is too low by this much, so an untuned model adds it
    to the chances that it shows. This many judged pairs of a word halve that."""
    scene_lead: float = 1.0
    """Regions count in full for a text that lies as near to things as to scenes, and not at all for
    one that lies this much nearer to scenes."""
    none_of_these_margin: float = 4.0
    """The margin of a rival that every word has, since a photo may show none of the words."""
    descriptive_share: float = 0.8
    """Before tuning, the share of words whose text describes their photos."""
    unexplained_examples: float = 0.2
    """The share of its examples that even an apt text does not pick out."""
    most_tested_examples: int = 64
    """More examples than this would only make a certainty about the text more certain."""
    usual_chance: float = 0.02
    usual_chance_photos: int = 3
    """What a text's mean chance is taken to be, and for how many photos that counts."""
    proving_chance: float = 0.35
    """The text of a word that is in doubt must give most of its examples this chance."""
    subject_trust: float = 0.5
    """From this trust on, a word is taken to be what its text says."""
    parent_weight: float = 0.7
    """The share of a word's text that is read together with its parent, as in `crane (birds)`."""

    # A word's kind. Leans and leads are in the scores of `word_classes`, which run from 0 to 1

    parent_bonus: float = 0.6
    """What a word gains for the kind that its parents suggest; half of it under a weaker parent."""
    gazetteer_margin: float = 0.3
    known_town_population: int = 20_000
    """A word this near to reading as a place is one, if it names a region or a town this large."""
    sure_lead: float = 0.5
    name_like_score: float = 0.15
    """A word with no parent is in doubt if it has less lead over a subject than the first, or if
    it is a subject with a capital and at least the second as its score for a name."""
    capital_bonus: float = 0.15
    """What a word with no parent gains for being a name if it has a capital, or else a subject."""

    # A word's discriminant

    base_log_odds: float = -4.5
    """Where a word starts if it has no text to trust."""
    bias_deviation: float = 1.8
    deviation_with_text: float = 1.5
    deviation_without_text: float = 7.0
    """Of what the weights add to a typical photo's log-odds."""
    region_deviation: float = 0.3
    """Of how much regions count for a word, from what its text suggests."""
    rare_word_power: float = 0.3
    """The deviations hold for a word on ten whole photos, and fall with this power of that."""
    least_deviation_share: float = 0.15
    """With verdicts alone, the second shrinks with the share of yeses that are alike, to this."""
    column_shrinkage: float = 0.1
    column_prior_photos: int = 10
    """Columns are standardised. Each one's variance gains this share of the mean variance, and
    this many photos' worth more, since a few photos may agree in a column by luck."""
    surprising_chance: float = 0.05
    """`add` learns a word again if it had this chance on a new whole photo that lacks it."""
    verdict_weight: float = 2.0
    """A yes or no counts this many times as much as a word's presence or absence on a photo."""

    # Photos that nobody judged for a word

    anchor_weight: float = 25.0
    """For each unexpected yes, this many such photos are held to their earlier chance."""
    expected_share: float = 0.02
    """A yes was expected if its photo ranked in this top share of the collection."""
    always_anchored: int = 2
    alike_rank: float = 0.05
    """After that many, a yes needs no anchors if its word's text is trusted, or if it ranks in this
    top share by likeness to the other yeses."""
    yeses_per_absence: float = 10.0
    """How many yeses on wholly keyworded photos need no anchor, for each such photo without it."""
    passed_over_weight: float = 1.0
    """Of a photo that ranked above most verdicts on a word, and yet got none."""

    # Neighbours

    vote_share: float = 0.6
    """The neighbours' usual share in a score, from which tuning starts."""
    vote_share_penalty: float = 1.0
    """What moving that share by 1 must save in squared error."""
    vote_share_bonus: float = 0.3
    """Squared error is ruled by common words, and rare ones gain more from neighbours. So the
    neighbours also get this part of the share that is left."""
    nearly_all_votes: float = 0.95
    """Past this share for the neighbours, discriminants are not worth their time."""
    completing_vote_share: float = 0.85
    """Their least share for a photo that has known words."""
    vote_discount: float = 0.035
    """What votes for an unlikely word lose for each unit of its log-odds below -2."""
    copy_radius: float = 0.6
    """Within this multiple of the distance that marks a copy, a photo takes another's verdicts."""

    siglip_mean_distance: float = 0.45
    untuned_copy_ratio: float = 0.3
    untuned_copy_radius: float = 0.09
    """What tuning usually finds under cosine. The radius is in units of the mean distance."""
    scaling_z: float = 1.0
    """Scaling plain vectors' columns must lower the squared error by this many standard errors."""

    # Kriging

    usual_kernel: tuple[float, float, float] = (0.7, 1.0, 0.03)
    least_kernel: tuple[float, float, float] = (0.2, 0.2, 0.003)
    greatest_kernel: tuple[float, float, float] = (5.0, 1.5, 0.5)
    """Rate, power and nugget, for distances in units of the median distance to a neighbour."""
    kernel_penalty: float = 1.0
    """The squared error that moving any of those, or a weight, by a factor of e must save."""
    few_neighbours: int = 24
    """Discriminants often know what farther neighbours would add, so `auto` tries this k too."""
    few_neighbours_tolerance: float = 0.005
    """It keeps that k if the held-out squared error is higher by no more than this share."""
    kriged_sizes: tuple[int, ...] = (32, 48, 64, 96, 128, 192)
    cost_of_a_pair: float = 2e-7
    """Time goes with k squared. This asks 0.004 of the objective for going from 128 to 192."""
    tolerance_in_labels: int = 5
    """A smaller k must win by more than this, which matters in a small collection."""
    half_faded: float = 0.15
    """How far past the horizon weights are halved, as a share of it."""
    unknown_word_penalty: float = 0.12
    """What lacking every known word adds, as a share of the distance to the farthest neighbour."""
    own_copy_ratio: float = 0.5
    """A copy of a photo that is being completed lies at most this share as far as the next."""

    # Words that pixels cannot tell

    trip_gap_hours: float = 72.0
    longest_trip_hours: float = 21 * 24.0
    """A trip ends at a longer gap, or for someone who takes photos every day, at this length."""
    fewest_judged: int = 10
    """With fewer examples a word is not withheld, kept to a trip, or promised a precision."""
    rare_word_z: float = 1.2
    common_word_z: float = 3.3
    """The standard errors by which a rare and a common word's skill must be beyond luck. Leave-one-
    out counts each pair twice, so luck gets as far as the second once in 200."""
    useless_correlation: float = 0.1
    useful_correlation: float = 0.3
    """Skill below the first is of no use to a common word, and any above the second is trusted."""
    whole_trip_share: float = 0.8
    """A word covers its trips if this share of its photos' companions have it too."""
    fewest_trips: float = 1.8
    """With fewer trips than this, weighed by size, too little is left if one is held out."""
    other_trip_neighbours: int = 24
    """The neighbours from other trips that test such a word."""
    year_agreement: float = 0.8
    """The share of a year's photos that must be dated then. A scan has the year of its scanning."""
    fewest_for_context: int = 3
    least_clumping: float = 0.3
    """Time and place are tried for a word with that many examples, if the photo next to an example
    has it too, with this correlation."""
    radius_cost: float = 0.02
    """What a reach must gain in skill over the one that is listed before it."""
    found_by_text_chance: float = 0.15
    """A word is a subject if its text alone gives most of its examples this chance."""
    poor_correlation: float = 0.4
    good_correlation: float = 0.7
    nearly_perfect_correlation: float = 0.9
    """Time or place may tell a word with good skill, if the pixels' is poor or it is all but
    perfect itself. Skill is the correlation between held-out scores and the truth."""
    clear_lead: float = 0.1
    """Time tells any word that covers its trips. On other trips, place must beat it by this."""
    fewest_seasons: int = 3
    """The trips that a word must be on to be learned as a season."""
    place_km: float = 10.0
    """How far a place reaches from the middle of an example's cell: 2 km past its corners."""
    wide_place_km: float = 50.0
    """A place whose examples have shown such a reach is an area, and not a town or a spot."""
    place_hours: float = 3.0
    """How long before and after an example a place is given to photos without a position."""
    place_chance: float = 0.9
    place_chance_photos: float = 2.0
    """A place's chance near its examples, and how many judged photos that presumption is worth."""
    year_chance: float = 0.98
    year_chance_photos: float = 10.0
    """Likewise for a word that is taken for a year, on the photos of that year."""

    # The decision

    fewest_tuned_beside_a_list: int = 12
    """Tuning on fewer photos does worse than the settings that a list of words starts with."""
    text_threshold: float = 0.2
    usual_threshold: float = 0.3
    """Before tuning, the threshold moves from the first to the second as examples come in."""
    enough_right: int = 50
    """The right words on held-out photos at which tuning has wholly replaced the priors."""
    threshold_with_texts: float = 0.21
    right_per_text: int = 6
    """Texts score many words that no held-out photo has, and means over words overlook their
    mistakes. So the threshold starts here, until there are this many right words for each word."""
    usual_powers: tuple[float, float, float] = (0.1, 0.15, 0.5)
    powers_with_texts: tuple[float, float, float] = (0.2, 0.0, 0.5)
    rarity_powers: tuple[float, ...] = (0.0, 0.1, 0.2, 0.3)
    difficulty_powers: tuple[float, ...] = (0.0, 0.15, 0.3, 0.5)
    filling_powers: tuple[float, ...] = (0.5, 1.0)
    """The `Exponents` that favour rare words: where tuning starts, and what it tries."""
    power_shrinkage: float = 40.0
    """Leave-one-out misjudges rare words in a small collection. Moving the powers by d must gain
    this times d, over the number of right words that it was judged on."""
    prior_mean_score: float = 0.4
    """The mean score of a word that has not been seen held out. It counts as one such photo."""
    least_right_per_bin: int = 12
    most_bins: int = 48
    """Of the calibration. Fewer right words give too rough a rate, and more bins change nothing."""
    least_recall: float = 0.02
    """The few surest words are all right by luck in any model, so a precision needs this recall."""
    least_fitted_chance: float = 0.05
    """The many scores below this would shape a word's curve at the expense of those shown."""
    shift_deviation: float = 0.7
    tilt_deviation: float = 0.3
    """How far one word's calibration strays from the common curve."""


CONSTANTS = Constants()

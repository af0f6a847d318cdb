"""Every constant that shapes what `auto` and the decision learn, in one record.

None was fitted to a single collection. `benches/ablation.py` switches the heuristics off in turn,
and docs/methods/ablation.md has what each is worth. Sizes that only bound time or memory stand
beside their code. docs/methods/auto.md defines margin, share, rival, trust and anchor.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Constants:
    """The constants, by subject. A "deviation" is the standard deviation of a Gaussian prior."""

    # A word's text

    whole_coefficients: tuple[float, float, float] = (-0.5, 0.8, 0.45)
    """(a, b, c) in `log-odds = a + b * share + c * margin`, for the whole photo."""
    region_coefficients: tuple[float, float, float, float] = (0.1, 0.45, 0.85, 0.2)
    """(a, b, c, d) in `log-odds = a + b * share + c * best region share + d * best region margin`.

    Both sets rank well on COCO, VOC, the scenes and Corel5k alike. Their intercepts suit Corel5k,
    whose photos have only their main words, and examples correct them from there."""
    untuned_shift: float = 0.85
    """On completely labelled photos those intercepts are too low by this much, so an untuned model
    adds it to the log-odds that it shows."""
    shift_halved_by: int = 5
    """The number of photos judged for a word that halves its `untuned_shift`."""
    scene_lead: float = 1.0
    """Regions count in full for a text that lies as near to things as to scenes, and not at all for
    one that lies this much nearer to scenes."""
    none_of_these_margin: float = 4.0
    """The margin of one more rival that every word has, since a photo may show none of them."""
    descriptive_share: float = 0.8
    """The prior probability, before tuning, that a word's text describes its photos."""
    unexplained_examples: float = 0.2
    """The share of a word's examples that even a descriptive text does not pick out."""
    most_tested_examples: int = 64
    """The most examples that count in the test of a text. More would not change its result."""
    usual_chance: float = 0.02
    """The prior for a text's mean chance over the collection."""
    usual_chance_photos: int = 3
    """The number of photos that `usual_chance` counts as."""
    proving_chance: float = 0.35
    """If a word's kind is in doubt, its text is used only if most examples get this chance."""
    subject_trust: float = 0.5
    """A word whose text has at least this trust is reported as a subject."""
    parent_weight: float = 0.7
    """The weight of the text `crane (birds)` in the word `Birds|Crane`. `crane` has the rest."""

    # A word's kind. Bonuses and leads are in the scores of `word_classes`, which run from 0 to 1.

    parent_bonus: float = 0.6
    """The bonus for the kind that a word's parents suggest. A less telling parent gives half."""
    gazetteer_margin: float = 0.3
    """The gazetteer is asked about a word whose score as a place is within this of its best."""
    known_town_population: int = 20_000
    """Such a word is a place if it names a country, a region, or a town at least this large."""
    sure_lead: float = 0.5
    """A name, place or time with no heading is in doubt if it leads "subject" by less than this."""
    name_like_score: float = 0.15
    """A subject with a capital is in doubt if it has at least this score as a name."""
    capital_bonus: float = 0.15
    """For a word with no parent, the bonus for "name" if it has a capital, or else "subject"."""

    # A word's discriminant. Deviations are in log-odds.

    base_log_odds: float = -4.5
    """The log-odds from which a word starts if it has no trusted text: a chance of about 1%."""
    bias_deviation: float = 1.8
    """The deviation of the bias."""
    deviation_with_text: float = 1.5
    """The deviation of what the weights add to a typical photo, if the text is fully trusted."""
    deviation_without_text: float = 7.0
    """The deviation of what the weights add to a typical photo, if the text has no trust."""
    region_deviation: float = 0.3
    """The deviation of a word's region weight around the value that its text suggests."""
    rare_word_power: float = 0.3
    """The weights' deviation is multiplied by `(examples on whole photos / 10) ** -this`."""
    least_deviation_share: float = 0.15
    """For a word with only verdicts, `deviation_without_text` is multiplied by the share of its
    yeses that resemble each other, or by this if that is lower."""
    column_shrinkage: float = 0.1
    """When columns are standardised, each one's variance gains this share of the mean variance."""
    column_prior_photos: int = 10
    """That share grows by `this / photos`, since a few photos may agree in a column by luck."""
    surprising_chance: float = 0.05
    """`add` refits a word if it had more than this chance on one of the new whole photos."""
    verdict_weight: float = 2.0
    """The sample weight of a yes or no. A word's presence or absence on a whole photo has 1."""

    # Photos that nobody judged for a word

    anchor_weight: float = 25.0
    """The anchors' total weight for each unit of weight of the unexpected yeses."""
    expected_share: float = 0.02
    """A yes was expected if its photo ranked in this top share of the collection."""
    always_anchored: int = 2
    """The number of unexpected yeses that are anchored, however well they fit the word."""
    alike_rank: float = 0.05
    """A yes resembles the other yeses if it ranks in this top share by similarity to them."""
    yeses_per_absence: float = 10.0
    """Each whole photo that lacks a word spares this many of its whole examples from anchors."""
    passed_over_weight: float = 4.0
    """The sample weight of an unjudged photo if all those just below it got the same verdict. Less
    lets more wrong guesses become sure, and more leaves fewer right ones sure."""
    stretch_ratio: float = 1.5
    """The photos just below rank r are those down to rank `stretch_ratio * r + least_stretch`."""
    least_stretch: int = 3
    """The ranks that are added to every such stretch, so that even the first is not empty."""

    # Neighbours

    vote_share: float = 0.6
    """The prior for the neighbours' share in a score, from which tuning starts."""
    vote_share_penalty: float = 1.0
    """Tuning adds `this * (share - vote_share) ** 2` to the squared error."""
    vote_share_bonus: float = 0.3
    """The tuned share is raised by `this * (1 - share)`. Common words dominate the squared error,
    and rare words gain more from neighbours than they do."""
    nearly_all_votes: float = 0.95
    """A share above this is rounded to 1, since the discriminants are not worth their time."""
    completing_vote_share: float = 0.85
    """The neighbours' least share for a photo that has known words."""
    vote_discount: float = 0.035
    """What votes for an unlikely word lose for each unit of its log-odds below -2."""
    copy_radius: float = 0.6
    """Within this multiple of the distance that marks a copy, a photo takes another's verdicts."""

    siglip_mean_distance: float = 0.45
    """The usual mean cosine distance between SigLIP's vectors, for an untuned model."""
    untuned_copy_ratio: float = 0.3
    """The copy ratio that tuning usually finds under cosine distance."""
    untuned_copy_radius: float = 0.09
    """The distance that usually marks a copy under cosine, in units of the mean distance."""
    scaling_z: float = 1.0
    """Scaling plain vectors' columns must lower the squared error by this many standard errors."""

    # Kriging

    usual_kernel: tuple[float, float, float] = (0.7, 1.0, 0.03)
    least_kernel: tuple[float, float, float] = (0.2, 0.2, 0.003)
    greatest_kernel: tuple[float, float, float] = (5.0, 1.5, 0.5)
    """The prior and the bounds of the kernel's rate, power and nugget. Distances are in units of
    the median distance to a neighbour."""
    kernel_penalty: float = 1.0
    """Tuning adds `this * log(value / prior) ** 2` for each of those and each space's weight."""
    few_neighbours: int = 24
    """Discriminants often know what farther neighbours would add, so `auto` tries this k too."""
    few_neighbours_tolerance: float = 0.005
    """It keeps that k if the held-out squared error is higher by no more than this share."""
    kriged_sizes: tuple[int, ...] = (32, 48, 64, 96, 128, 192)
    """The values of k that tuning tries."""
    cost_of_a_pair: float = 2e-7
    """A k is charged `this * k ** 2` of the objective for its time: 0.004 from 128 to 192."""
    tolerance_in_labels: int = 5
    """A smaller k must win by `this / true labels`, which matters in a small collection."""
    half_faded: float = 0.15
    """Weights are halved at this distance past the kernel's horizon, as a share of the horizon."""
    unknown_word_penalty: float = 0.12
    """What lacking every known word adds, as a share of the distance to the farthest neighbour."""
    own_copy_ratio: float = 0.5
    """A copy of a photo that is being completed lies at most this share as far as the next row."""

    # Words that pixels cannot predict. A correlation is between held-out scores and the truth.

    trip_gap_hours: float = 72.0
    """A trip ends at a gap between photos that is longer than this."""
    longest_trip_hours: float = 21 * 24.0
    """A trip also ends at this length, for someone who takes photos every day."""
    fewest_judged: int = 10
    """With fewer examples a word is not withheld, confined to a trip, or promised a precision."""
    rare_word_z: float = 1.2
    """The standard errors by which a rare word's correlation must exceed 0 to be significant."""
    common_word_z: float = 3.3
    """The standard errors for a common word. Leave-one-out counts each pair twice, so luck gets
    this far once in 200."""
    useless_correlation: float = 0.1
    """A common word's correlation below this is of no use, even if it is significant."""
    useful_correlation: float = 0.3
    """A correlation above this is accepted, however few photos it was measured on."""
    whole_trip_share: float = 0.8
    """A word covers its trips if this share of the other photos on them have it too."""
    fewest_trips: float = 1.8
    """With a lower effective number of trips, too little is left when one is held out."""
    other_trip_neighbours: int = 24
    """The number of neighbours from other trips that vote when a word is tested across trips."""
    year_agreement: float = 0.8
    """The share of a year's photos that must be dated then. A scan has the year of its scanning."""
    fewest_for_context: int = 3
    """Time and place are tried only for a word with at least this many examples."""
    least_clumping: float = 0.3
    """They also need this correlation between one photo's having the word and the next one's."""
    radius_cost: float = 0.02
    """The correlation that a radius must gain over the one that is listed before it."""
    found_by_text_chance: float = 0.15
    """A word is a subject if its text alone gives most of its examples this chance."""
    poor_correlation: float = 0.4
    """Below this, the pixels predict a word poorly."""
    good_correlation: float = 0.7
    """Time or place needs this to take over a word that the pixels predict poorly."""
    nearly_perfect_correlation: float = 0.9
    """Time or place needs this to take over any other word."""
    clear_lead: float = 0.1
    """Time predicts any word that covers its trips. On other trips, place must beat it by this."""
    fewest_seasons: int = 3
    """The number of trips that a word must be on to be learned as a season."""
    place_km: float = 10.0
    """A place's radius around the middle of an example's cell: 2 km past the cell's corners."""
    wide_place_km: float = 50.0
    """A place with at least this radius is an area, and not a town or a spot."""
    place_hours: float = 3.0
    """How long before and after an example a place is given to photos without a position."""
    place_chance: float = 0.9
    """The prior for a place's chance near its examples."""
    place_chance_photos: float = 2.0
    """The number of judged photos that `place_chance` counts as."""
    year_chance: float = 0.98
    """The prior for the chance of a word such as `2019` on the photos of that year."""
    year_chance_photos: float = 10.0
    """The number of judged photos that `year_chance` counts as."""

    # The decision

    fewest_tuned_beside_a_list: int = 12
    """Tuning on fewer photos does worse than the settings that a list of words starts with."""
    text_threshold: float = 0.2
    usual_threshold: float = 0.3
    """Before tuning, the threshold moves from the first to the second as examples come in."""
    enough_right: int = 50
    """The number of right words on held-out photos at which tuning wholly replaces the priors."""
    threshold_with_texts: float = 0.21
    """The prior threshold of a tuned model with texts. Texts score many words that no held-out
    photo has, and a mean over words overlooks those mistakes."""
    right_per_text: int = 6
    """That prior counts until held-out photos have this many right words for each word."""
    usual_powers: tuple[float, float, float] = (0.1, 0.15, 0.5)
    powers_with_texts: tuple[float, float, float] = (0.2, 0.0, 0.5)
    """The priors, without and with texts, for the `Exponents` that favour rare words."""
    rarity_powers: tuple[float, ...] = (0.0, 0.1, 0.2, 0.3)
    difficulty_powers: tuple[float, ...] = (0.0, 0.15, 0.3, 0.5)
    filling_powers: tuple[float, ...] = (0.5, 1.0)
    """The values that tuning tries for each of those exponents."""
    power_shrinkage: float = 40.0
    """Moving the exponents by d must gain `this * d / right words` of the objective, because
    leave-one-out misjudges rare words in a small collection."""
    prior_mean_score: float = 0.4
    """The prior for a word's mean score on its held-out examples. It counts as one example."""
    least_right_per_bin: int = 12
    """The fewest right words in a bin of the calibration. Fewer give too rough a rate."""
    most_bins: int = 48
    """The most bins of the calibration. More change nothing."""
    least_recall: float = 0.02
    """The few surest words are all right by luck in any model, so a precision needs this recall."""
    least_fitted_chance: float = 0.05
    """Lower chances are left out when a word's calibration is fitted, or they would dominate it."""
    shift_deviation: float = 0.7
    tilt_deviation: float = 0.3
    """The deviations of one word's calibration from the common curve, in intercept and slope."""
    rate_smoothing: float = 5.0
    """When a word's rates among tagged and other photos are compared, each side gains this many
    photos with the word, and as many without."""
    verdicts_per_example: float = 3.0
    """With about this many verdicts for each fully tagged photo that has a word, its chance is
    halfway between the calibrated one and the raw score."""


CONSTANTS = Constants()

"""Scores, chances and keywords of one photo, in plain loops over dense rows. NaN is no entry."""

import numpy as np
from scipy.special import expit, logit


def blended(votes, blend, photo):
    scores = votes * blend.vote_shares
    for at, word in enumerate(blend.words):
        log_odds = float(blend.log_odds[photo, at])
        say = np.clip(blend.vote_shares[word] * blend.total_weights[photo], 0, 1)
        chance = expit(log_odds) * (1 - blend.fading[at] * (1 - blend.familiarity[photo]))
        doubt = blend.discount * max(-2 - log_odds, 0)
        scores[word] = (1 - say) * chance + np.nan_to_num(scores[word]) - say * doubt

    copies = blend.copies
    for word, closeness in enumerate(copies.verdicts.to_dense()[photo]):
        if closeness > 0:
            scores[word] = closeness + (1 - closeness) * np.nan_to_num(scores[word])
        elif closeness < 0:
            scores[word] *= 1 + closeness
        elif copies.in_use[word]:
            scores[word] *= 1 - copies.absences[photo]
    return scores


def chances(scores, calibration, curves):
    common = np.interp(scores, calibration.knots, calibration.rates)
    calibrated = expit(curves.shifts + (1 + curves.tilts) * logit(common))
    return (1 - curves.raw_shares) * calibrated + curves.raw_shares * np.clip(scores, 0, 1)


def chosen(strength, chance, threshold, known, examples, top, rules):
    order = np.argsort(-chance if rules["by_chance"] else -strength)
    entries = [(word, chance[word]) for word in order if not np.isnan(strength[word])]
    if rules["least_chances"] is not None:
        entries = [entry for entry in entries if entry[1] >= rules["least_chances"][entry[0]]]
    elif top is None:
        entries = [entry for entry in entries if strength[entry[0]] > threshold]
    else:
        entries += [(word, 0.0) for word in np.argsort(-examples)]

    def above(word):
        parent = rules["parents"][word]
        return [] if parent < 0 else [rules["shown_as"][parent], *above(parent)]

    kept, taken = {}, {*rules["shown_as"][known]}
    taken.update(parent for word in np.flatnonzero(known) for parent in above(word))
    for word, score in entries:
        shown = rules["shown_as"][word]
        if len(kept) != top and rules["permitted"][word] and shown not in taken:
            taken.update([shown, *above(word)])
            kept = {it: kept[it] for it in kept if it not in above(word)} | {shown: score}
    return sorted(kept.items(), key=lambda item: -item[1])

"""The default method: a logistic regression for each word, corrected by the nearest tagged photos.

docs/methods/auto.md has the formulas and a worked example, and defines the terms. In reading order:

Scoring
    scorer          `Auto`, the fitted method, and how it scores a photo
    discriminants   The regressions' coefficients
    inputs          The form of a photo's vector that the regressions take
    copies          How a near-copy of a judged photo takes its verdicts
    queries         What the review page caches of each photo
    contributions   The terms of a score, for `explain`

Words, before any example
    kinds           Whether a word is a subject, a name, a place or a time
    word_classes    The classifier of texts that helps to decide that
    text_reader     SigLIP's text tower
    texts           The words' text vectors
    text_odds       Zero-shot log-odds from those vectors

Learning a word
    sampling        Which photos it is learned from
    learning_set    Those photos, with their judgements
    stand_ins       Synthetic vectors that replace untagged photos in a saved model
    trust           How far the word's text is believed, given its examples
    pairs           The target and sample weight of each photo
    learning        The fit itself

Training and updating
    training        `fit` and `refit`, from start to end
    scaling         The metric for plain vectors
    tuning          The settings that all words share
    untuned         Their defaults, if there are too few photos to tune on
    updating        `add`, `remove` and decisions on the review page

Words that pixels cannot predict
    screening       The tests that withhold a word, or hand it to time or place
    first_screening Those tests in training
    rescreening     Those tests after an update
    places          Rules for the words that are taken for places or years
    place_examples  The part of those rules that is learned from examples
    judged_captures The data that both work on
    final_kinds     Each word's kind once its examples have been seen
"""

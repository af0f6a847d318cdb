"""The keywords that photos carry: reading them, adding guesses, and taking those back.

Terms:
    file: The photo itself, or one of its XMP sidecars.
    list: One metadata property that holds keywords, such as dc:subject.
    entry: One text in a list.
    word: A keyword, with `|` between its levels. `Places|Paris` is one entry in a hierarchical
        list, and two in a flat list.
    key: A word normalised for comparing, so that `Sky` and `sky` are equal.
    guess: A word that kintag wrote. Every other word is the user's own.
    verdict: The user's yes or no to one word on one photo.
    marks: kintag's own XMP properties, which record its guesses and the user's verdicts.

Where to start:
    `fields`: the lists in which programs keep keywords.
    `ownership`: which words are the user's, and which are guesses.
    `edits`, `undoing` and `verdicts`: what each change does to a file's lists and marks.
    `photo` reads the files, and `editor` writes them.

Which new words may be written, and so that a rejected one is not, is checked outside this package:
in `KeywordWriter._writable_words` of `output/writing.py`. Earlier guesses, which a new sidecar
copies, are checked by `Ownership.wanted_guesses`.
"""

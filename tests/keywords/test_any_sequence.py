"""Whatever kintag, the owner and other programs do in turn, each word stays whose it is."""

import os
import random
import re

import pytest

from collection_support import packet, photo
from kintag.collection import existing_keywords
from kintag.output.writing import KeywordWriter
from photo_programs import (
    RATING,
    SUBJECT,
    Darktable,
    Digikam,
    Immich,
    Lightroom,
    Xmp,
    levels,
    put_iptc,
    seen_by_sidecar_readers,
    sidecar_of,
)

# The two share levels, but no word: the files cannot always show that a guess was typed again.
GUESSES = ["sky", "sea", "forêt", "Places|Paris", "Places|Italy|Rome", "Smith, John", "AC/DC"]
OWN = ["mine", "München", "Places|Oslo", "Places|Italy|Pisa", "People|Anna", "2004", "Films|Rome"]
PARENTS = {level for word in OWN for level in word.split("|")[:-1]}
PROGRAMS = [Darktable(), Digikam(), Lightroom(), Immich()]
OWNED_MARK = re.compile(rb"<kintag:Owned.*?</kintag:Owned>", re.DOTALL)
CASES = int(os.environ.get("KINTAG_SEQUENCES", "150"))


class History:
    """One photo, with the truth about it."""

    def __init__(self, path, chance, writers, undoer):
        self.path, self.chance, self.writers, self.undoer = path, chance, writers, undoer
        self.steps, self.wanted = [], set(chance.sample(OWN[:2], chance.randrange(3)))
        self.ever, self.used = set(self.wanted), []
        rating = '<xmp:Rating xmlns:xmp="http://ns.adobe.com/xap/1.0/">3</xmp:Rating>'
        in_iptc = chance.random() < 0.3
        photo(path, xmp=packet(rating, **({} if in_iptc else {"flat": sorted(self.wanted)})))
        if in_iptc:
            put_iptc(path, sorted(self.wanted))

    def rating(self):
        return Xmp(seen_by_sidecar_readers(self.path)).text(RATING)

    def write(self):
        writer, words = self.chance.choice(self.writers), self.chance.sample(GUESSES, 2)
        self.steps.append(("write", self.writers.index(writer), words))
        # Immich shows the photo's words through a sidecar's empty lists, which gain only guesses.
        programs = PROGRAMS[:-1] if sidecar_of(self.path).exists() else PROGRAMS
        self._by_kintag(lambda: writer.write(self.path, words), programs)
        self.used = []

    def undo(self):
        self.steps.append("undo")
        # Other programs may have seen the owner's words only in a list that kintag made.
        self._by_kintag(lambda: self.undoer.undo(self.path), self.used)

    def undo_words(self):
        words = self.chance.sample(GUESSES, 3)
        self.steps.append(("undo", words))
        self._by_kintag(lambda: self.undoer.undo(self.path, words), self.used)

    def refresh(self):
        words = self.chance.sample(GUESSES, 3)
        writer = self.writers[len(self.steps) % len(self.writers)]
        self.steps.append(("refresh", self.writers.index(writer), words))
        self._by_kintag(lambda: writer.withdraw(self.path, but=words), self.used)

    def decide(self):
        writer, word = self.chance.choice(self.writers), self.chance.choice(GUESSES[:5])
        verdict = self.chance.choice([True, False])
        self.steps.append(("decide", self.writers.index(writer), word, verdict))
        self.wanted.discard(word)
        self._by_kintag(lambda: writer.decide(self.path, {word: verdict}), PROGRAMS[:-1])
        assert (word in existing_keywords(self.path)) == verdict, self.steps
        self.used = []
        if verdict:
            self.wanted.add(word)
            self.ever.add(word)

    def _by_kintag(self, act, programs):
        def shown():
            return [self.wanted & set(program.load(self.path)) for program in programs]

        rating, before = self.rating(), shown()
        problems = act().problems
        assert all("may have typed" in problem for problem in problems), self.steps
        assert self.rating() == rating, self.steps
        assert all(map(set.issubset, before, shown())), self.steps

    def copy_to_iptc(self):
        self.steps.append("copy to IPTC")
        if words := Xmp(self.path).get(SUBJECT):
            self._by_a_program(lambda: put_iptc(self.path, words))

    def edit(self):
        program = self.chance.choice(PROGRAMS)
        files = [self.path, seen_by_sidecar_readers(self.path)]
        inside, beside = (b"urn:kintag" in file.read_bytes() for file in files)
        if isinstance(program, Digikam) and inside and not beside:
            return  # It would erase the only marks, which the manual gives as a limit.
        words = program.load(self.path)
        added = self.chance.sample(sorted(set(OWN) - self.ever), self.chance.randrange(2))
        deleted = self.chance.sample(words, self.chance.random() < 0.3 and len(words) > 0)
        self.steps.append((type(program).__name__, words, "add", added, "delete", deleted))
        words = [word for word in words + added if word not in deleted]
        rating = self.chance.choice([self.rating(), "5"])
        self.used = [] if isinstance(program, Immich) else [program]
        self.ever |= set(added)
        self.wanted = (self.wanted | set(added)) - set(deleted)
        self._by_a_program(lambda: program.save(self.path, words, rating))

    def _by_a_program(self, act):
        """Programs overwrite each other's words, which is not kintag's doing."""
        before = {word: self._files_with(word) for word in self.wanted}
        act()
        self.wanted = {word for word in before if self._files_with(word) >= before[word]}

    def _files_with(self, word):
        files = self.path.parent.glob(f"{self.path.name}*")
        # The mark Owned only records the words of an earlier day.
        texts = [OWNED_MARK.sub(b"", file.read_bytes()) for file in files]
        return sum(all(level.encode() in text for level in levels([word])) for text in texts)

    def check(self):
        learned = set(existing_keywords(self.path))
        assert set(levels(self.wanted)) - PARENTS <= set(levels(learned)), self.steps
        assert learned <= self.ever | set(levels(self.ever)), self.steps


@pytest.mark.parametrize("embedding", [None, "directly", "through ExifTool"])
def test_no_word_or_value_is_lost_and_no_guess_is_learned(
    tmp_path, embedding, editors, need_program, monkeypatch
):
    need_program("exiftool")  # Undo needs it for the copies that programs make inside the photo.
    if embedding == "through ExifTool":
        monkeypatch.setattr("kintag.keywords.jpeg_packet.with_keywords", lambda *_: None)
    writers = [KeywordWriter("xmp"), *editors[: bool(embedding)]]
    # One photo keeps every guess, so that no edit of another can pass for a rename.
    writers[0].write(photo(tmp_path / "untouched.jpg"), GUESSES)
    for case in range(CASES // 3 if embedding else CASES):
        chance = random.Random(case)
        history = History(tmp_path / f"{case}.jpg", chance, writers, editors[1])
        acts = [history.write, history.edit, history.undo, history.copy_to_iptc]
        acts += [history.refresh, history.decide, history.undo_words]
        for act in chance.choices(acts, [3, 4, 2, 1, 1, 2, 1], k=7):
            act()
            history.check()

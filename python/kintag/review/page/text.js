// How the page writes numbers, files and words.

const NUMERALS = new Intl.NumberFormat("en");

const numeral = (number) => NUMERALS.format(number);
const counted = (count, noun, plural = `${noun}s`) => `${numeral(count)} ${count === 1 ? noun : plural}`;
const fileName = (path) => path.slice(path.lastIndexOf("/") + 1);

// `Places|France` has two levels. A word such as `:|` is no hierarchy, and has one.
function levelsOf(word) {
  const levels = word.split("|").map((level) => level.trim());
  return levels.every(Boolean) ? levels : [word];
}

const pathKeyOf = (word) => keyOf(levelsOf(word).join("|"));
const pathAbove = (levels) => levels.slice(0, -1).join(" › ");

// Puts a word's last level into a node's `bdi`, and the levels above it into its `small`.
function showWord(node, word) {
  const levels = levelsOf(word);
  node.querySelector("bdi").textContent = levels.at(-1);
  node.querySelector("small").textContent = pathAbove(levels);
}

const KINDS_OF_WORD = {
  name: "A name, learned only from your examples or description. ",
  place: "A place, given by a photo’s position. ",
  time: "A time, given by a photo’s date. ",
};

// What to expect of a word, from its summary.
function outlook({ kind, guesses, precision, withheld }) {
  const intro = KINDS_OF_WORD[kind] ?? "";
  if (guesses) {
    return `${intro}${counted(guesses, "guess", "guesses")} waiting, of which ${percent(precision)} should be right.`;
  }
  if (withheld) return `${intro}It is withheld, as ${withheld}. Your decisions may show otherwise.`;
  return `${intro}No guesses are waiting.`;
}

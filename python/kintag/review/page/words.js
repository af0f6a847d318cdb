// The list of words, with how far each has come.

const MOST_LISTED = 400;

class WordList {
  #summaries = new Map();
  #rows = new Map(); // Kept, since one of them may have the focus or be half clicked.
  #current = null;

  constructor({ opened }) {
    this.opened = opened;
    const find = byId("find");
    find.addEventListener("input", () => this.#draw());
    byId("finding").addEventListener("submit", (event) => {
      event.preventDefault();
      byId("words").querySelector("button")?.click();
    });
  }

  get words() {
    return [...this.#summaries.values()].map(({ word }) => word);
  }

  get mostGuessed() {
    return [...this.#summaries.values()].sort((a, b) => b.guesses - a.guesses)[0];
  }

  summaryOf(word) {
    return this.#summaries.get(keyOf(word));
  }

  besideCurrent(step) {
    const words = this.words;
    const at = words.map(keyOf).indexOf(this.#current);
    return words.at(at < 0 ? Math.min(step, 0) : (at + step) % words.length);
  }

  show(summaries) {
    this.#summaries = new Map(summaries.map((summary) => [keyOf(summary.word), summary]));
    this.#draw();
  }

  mark(word) {
    this.#current = word === undefined ? null : keyOf(word);
    byId("find").value = "";
    this.#draw();
    this.#rows.get(word)?.scrollIntoView({ block: "nearest" });
  }

  #draw() {
    const [typed = ""] = wordsIn(byId("find").value);
    const found = typed ? matching(this.words, typed) : this.words;
    const nodes = found.slice(0, MOST_LISTED).map((word) => this.#row(word));
    const note = (text) => nodes.push(Object.assign(element("p", text), { className: "hint" }));
    if (typed && !this.summaryOf(typed)) {
      const row = Object.assign(element("button"), { className: "row", type: "button" });
      row.append(element("span", `Add “${typed}”`));
      row.addEventListener("click", () => this.opened(typed));
      nodes.push(row);
    }
    if (found.length > MOST_LISTED) note(`Type to find ${found.length - MOST_LISTED} more.`);
    if (!nodes.length) note("No words yet. Type one above, or select photos and add one.");
    const list = byId("words");
    if (nodes.length !== list.children.length || nodes.some((it, at) => it !== list.children[at])) {
      list.replaceChildren(...nodes);
    }
  }

  #row(word) {
    if (!this.#rows.has(word)) {
      this.#rows.set(word, fromTemplate("word"));
      this.#rows.get(word).addEventListener("click", () => this.opened(word));
    }
    const row = this.#rows.get(word);
    const { confirmed, guesses, precision } = this.summaryOf(word);
    const [name, yours, guessed] = row.children;
    name.textContent = word;
    yours.textContent = confirmed ? confirmed.toLocaleString("en") : "";
    guessed.firstChild.textContent = guesses ? guesses.toLocaleString("en") : "";
    guessed.lastChild.value = precision;
    row.title = `${word}: ${confirmed} confirmed. ${outlook(this.summaryOf(word))}`;
    return Object.assign(row, { ariaCurrent: keyOf(word) === this.#current, ariaLabel: row.title });
  }
}

const KINDS = {
  name: "A name, learned only from your examples or description. ",
  place: "A place, told by a photo’s position. ",
  time: "A time, told by a photo’s date. ",
};

function outlook(summary) {
  return (KINDS[summary.kind] ?? "") + guessesOf(summary);
}

function guessesOf({ guesses, precision, withheld }) {
  if (!guesses && withheld) return `It is withheld, as ${withheld}. Your decisions may show otherwise.`;
  if (!guesses) return "No guesses are waiting.";
  return `${counted(guesses, "guess", "guesses")} waiting, of which ${percent(precision)} should be right.`;
}

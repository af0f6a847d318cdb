// One photo, enlarged, with its words and the photos behind each.

class Viewer {
  #photo = -1;
  #entries = [];
  #at = 0;
  #hovered = null; // The word under the mouse.
  #spotlight = new Spotlight();

  constructor(grid, folder, { knownWords, decide }) {
    Object.assign(this, { grid, folder, decide, dialog: byId("viewer") });
    complete(byId("typed"), knownWords);
    byId("previous").addEventListener("click", () => this.turn(-1));
    byId("next").addEventListener("click", () => this.turn(1));
    byId("where").addEventListener("click", () => {
      byId("where").ariaPressed = byId("where").ariaPressed !== "true";
      this.#light();
    });
    byId("large").addEventListener("load", () => this.#light()); // It may have been replaced.
    byId("typing").addEventListener("submit", (event) => {
      event.preventDefault();
      const words = wordsIn(byId("typed").value);
      if (steps.isBusy) return;
      byId("typed").value = "";
      this.dialog.focus();
      if (words.length) decide([this.#photo], words, "confirmed");
    });
  }

  get isOpen() {
    return this.dialog.open;
  }

  open() {
    if (this.grid.cursor < 0) return;
    byId("viewer-said").textContent = "";
    this.dialog.showModal();
    this.dialog.focus();
    return this.turn(0);
  }

  turn(step) {
    const { grid } = this;
    grid.moveTo(grid.cursor + step);
    [this.#photo, this.#entries, this.#at] = [grid.photos[grid.cursor], [], 0];
    this.#hovered = null;
    this.#spotlight.hide();
    byId("large").removeAttribute("src"); // Or the last photo would stand beside these words.
    pictures.show(byId("large"), "large", this.#photo).alt = grid.names[this.#photo];
    this.#showFacts({ date: "", place: "", files: [this.#photo], problems: [] });
    byId("viewer-name").textContent = fileName(grid.names[this.#photo]);
    byId("viewer-position").textContent = `${grid.cursor + 1} of ${counted(grid.photos.length, "photo")}`;
    byId("previous").disabled = grid.cursor === 0;
    byId("next").disabled = grid.cursor === grid.photos.length - 1;
    byId("entries").replaceChildren();
    return this.refresh();
  }

  // Words keep their places while the photo is open, whatever becomes of them.
  async refresh() {
    const photo = this.#photo;
    const { words, can_locate: canLocate, ...facts } = await get(`photo/${photo}`);
    if (photo !== this.#photo) return;
    this.#showFacts({ ...facts, date: facts.date || "Unknown", place: facts.place || "Unknown" });
    byId("where").hidden = !canLocate;
    const isFirst = !this.#entries.length;
    const fresh = new Map(words.map((entry) => [entry.word, entry]));
    const undecided = (word) => ({ word, verdict: null, chance: null, behind: [] });
    const order = new Set([...this.#entries, ...words].map(({ word }) => word));
    this.#entries = [...order].map((word) => fresh.get(word) ?? undecided(word));
    byId("entries").replaceChildren(...this.#entries.map((entry, at) => this.#item(entry, at)));
    this.point(isFirst ? Math.max(0, words.findIndex(({ verdict }) => verdict === null)) : this.#at);
  }

  #showFacts({ date, place, files, problems }) {
    byId("viewer-date").textContent = date;
    byId("viewer-place").textContent = place;
    byId("viewer-path").replaceChildren(...files.map((file) => this.#pathOf(file)));
    byId("viewer-problems").textContent = problems.join("\n");
  }

  // Its lines break after a slash.
  #pathOf(photo) {
    const path = element("div");
    const parts = `${this.folder.path}/${this.grid.names[photo]}`.split(/(?<=\/)/);
    path.append(...parts.map((part) => element("span", part)));
    return path;
  }

  point(at) {
    this.#at = Math.max(0, Math.min(at, this.#entries.length - 1));
    const items = [...byId("entries").children];
    items.forEach((item, each) => (item.ariaCurrent = each === this.#at));
    items[this.#at]?.scrollIntoView({ block: "nearest" });
    this.#light();
  }

  // The word under the mouse is shown, or else the chosen one while "Where" is on.
  #light() {
    let entry = this.#entries.find(({ word }) => word === this.#hovered);
    if (byId("where").ariaPressed === "true") entry ??= this.#entries[this.#at];
    if (entry && !byId("where").hidden) this.#spotlight.show(this.#photo, entry);
    else this.#spotlight.hide();
  }

  #hover(word) {
    if (word === this.#hovered) return;
    this.#hovered = word;
    this.#light();
  }

  moveAmongWords(step) {
    this.#hovered = null;
    this.point(this.#at + step);
  }

  judge(verdict, { advancing = true } = {}) {
    const entry = this.#entries[this.#at];
    if (!entry || steps.isBusy) return;
    if (advancing) this.moveAmongWords(1);
    return this.decide([this.#photo], [entry.word], verdict);
  }

  #item({ word, verdict, chance, written, behind }, at) {
    const item = fromTemplate("entry");
    const [name, note, yes, no, voters] = item.children;
    showWord(name, word);
    name.addEventListener("pointermove", (event) => event.pointerType === "mouse" && this.#hover(word));
    name.addEventListener("pointerleave", () => this.#hover(null));
    name.addEventListener("click", () => this.point(at));
    if (verdict) note.textContent = "yours";
    else if (chance !== null) note.textContent = percent(chance);
    if (written) note.prepend(Object.assign(element("span", "written"), { className: "tag" }));
    for (const [button, meaning, given] of [[yes, true, "confirmed"], [no, false, "rejected"]]) {
      button.ariaPressed = verdict === meaning;
      button.ariaLabel = `${button.textContent}: ${word}`;
      button.addEventListener("click", () => {
        this.point(at);
        this.dialog.focus();
        this.judge(verdict === meaning ? "candidates" : given, { advancing: false });
      });
    }
    if (verdict !== false) voters.append(...behind.map((voter) => this.#voter(voter)));
    if (verdict === null && !behind.length) voters.append(element("small", "No example yet"));
    return item;
  }

  // A number is a photo of this folder. A model's other photos are known only by name.
  #voter(voter) {
    if (typeof voter === "string") return element("small", voter);
    const name = this.grid.names[voter];
    return Object.assign(pictures.show(element("img"), "small", voter), { alt: name, title: name });
  }
}

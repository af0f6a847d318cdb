// The list of what writing would add, in which a word can be left out and a guess judged.

class WritingDialog {
  #plan = { words: [] };
  #leftOut = new Set(JSON.parse(sessionStorage.getItem(`${location.pathname}left-out`)));
  #requests = 0;

  constructor(folder, filters, { decide, write }) {
    Object.assign(this, { folder, filters, decide, dialog: byId("writing") });
    const slider = byId("precision");
    slider.addEventListener("input", () => this.#showPrecision());
    slider.addEventListener("change", () => this.refresh());
    byId("every-word").addEventListener("change", ({ target }) => {
      this.#leaveOut(this.#plan.words.map(({ word }) => word), !target.checked);
    });
    this.dialog.addEventListener("submit", (event) => {
      event.preventDefault();
      this.dialog.close();
      const query = { ...filters.query, among_first: this.#plan.encoded };
      write(query, { percent: slider.valueAsNumber, leave_out: [...this.#leftOut] });
    });
  }

  get isOpen() {
    return this.dialog.open;
  }

  open() {
    byId("planned").replaceChildren();
    byId("writing-said").textContent = "";
    this.dialog.showModal();
    this.#showPrecision();
    return this.refresh();
  }

  async refresh() {
    const request = ++this.#requests;
    byId("confirm-write").disabled = byId("planned").ariaBusy = true;
    const plan = await get("remaining", { ...this.filters.query, precision: byId("precision").value / 100 });
    if (request !== this.#requests) return;
    this.#plan = plan;
    byId("planned").ariaBusy = false;
    const focus = this.#focusedGuess();
    byId("planned").replaceChildren(...plan.words.map((entry) => this.#item(entry)));
    this.#showTotals();
    if (focus) this.#focusGuess(focus.row, focus.column);
  }

  // Among the least sure photos. From anywhere else, it goes to the first of them.
  moveFocus(rows, columns) {
    const focus = this.#focusedGuess();
    if (focus) this.#focusGuess(focus.row + rows, focus.column + columns);
    else this.#focusGuess(0, 0);
  }

  judgeFocused(verdict) {
    const focus = this.#focusedGuess();
    if (!focus) return;
    const { word, least_sure: guesses } = this.#plan.words[focus.row];
    return this.decide([guesses[focus.column].photo], [word], verdict);
  }

  toggleFocusedWord() {
    document.activeElement.closest("#planned li")?.querySelector("input").click();
  }

  #focusedGuess() {
    const button = document.activeElement.closest("#planned .guess");
    if (!button) return null;
    const indexOf = (node) => [...node.parentNode.children].indexOf(node);
    return { row: indexOf(button.closest("li")), column: indexOf(button) };
  }

  #focusGuess(row, column) {
    const nearest = (nodes, at) => nodes[clamp(at, 0, nodes.length - 1)];
    const item = nearest(byId("planned").children, row);
    if (!item) return byId("precision").focus();
    nearest(item.querySelectorAll(".guess"), column).focus({ preventScroll: true });
    item.scrollIntoView({ block: "nearest" });
  }

  #leaveOut(words, isLeftOut) {
    for (const word of words) {
      if (isLeftOut) this.#leftOut.add(word);
      else this.#leftOut.delete(word);
    }
    sessionStorage.setItem(`${location.pathname}left-out`, JSON.stringify([...this.#leftOut]));
    this.#showTotals();
  }

  #showPrecision() {
    byId("share").value = `${byId("precision").value}%`;
  }

  #showTotals() {
    const { words, encoded } = this.#plan;
    const taken = words.filter(({ word }) => !this.#leftOut.has(word));
    const guesses = taken.reduce((sum, entry) => sum + entry.guesses, 0);
    const right = taken.reduce((sum, entry) => sum + entry.guesses * entry.precision, 0);
    byId("planned").querySelectorAll("input").forEach((box, at) => {
      box.checked = !this.#leftOut.has(words[at].word);
    });
    byId("every-word").checked = taken.length > 0;
    byId("every-word").indeterminate = taken.length > 0 && taken.length < words.length;
    byId("planned-head").hidden = !words.length;
    byId("confirm-write").disabled = !guesses;

    const sentences = [];
    if (guesses) {
      const what = `${counted(guesses, "guess", "guesses")} of ${counted(taken.length, "word")}`;
      sentences.push(`${what} will go into ${this.folder.target}; ${percent(right / guesses)} should be right.`);
    } else {
      sentences.push(words.length ? "Every word is left out." : "No waiting guess is as sure as that.");
    }
    const unembedded = taken.reduce((sum, entry) => sum + entry.unembedded, 0);
    if (unembedded) {
      sentences.push(`That includes ${numeral(unembedded)} that only sidecars have so far, wherever the slider is.`);
    }
    if (this.filters.isSet) sentences.push("Only the photos that pass the filters count.");
    if (encoded < this.folder.photos.length) {
      sentences.push(`Only the ${counted(encoded, "photo")} encoded so far count.`);
    }
    byId("plan").textContent = sentences.join(" ");
  }

  #item({ word, guesses, precision, least_sure: leastSure }) {
    const item = fromTemplate("planned-word");
    showWord(item, word);
    item.querySelector(".count").textContent = counted(guesses, "photo");
    item.querySelector(".expected").textContent = `about ${percent(precision)} right`;
    item.querySelector("meter").value = precision;
    item.querySelector("input").addEventListener("change", ({ target }) => this.#leaveOut([word], !target.checked));
    for (const { photo, chance } of leastSure) {
      const button = fromTemplate("planned-guess");
      button.title = button.ariaLabel = `Reject “${word}” for ${this.folder.photos[photo]}`;
      button.querySelector(".chance").textContent = percent(chance);
      pictures.show(button.querySelector("img"), "small", photo);
      button.addEventListener("click", () => this.decide([photo], [word], "rejected"));
      item.querySelector(".guesses").append(button);
    }
    return item;
  }
}

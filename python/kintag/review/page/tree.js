// The sidebar: the keyword tree, with how far each word has come.

const ROWS_PER_BLOCK = 40; // Only the blocks near the screen hold their rows.
const MOST_WORDS_UNFOLDED = 150; // A larger tree starts folded.

// One level of the tree. It has a `summary` if it is a word, and not only a heading.
class WordBranch {
  children = [];
  summary = null;
  waitingBelow = 0;

  constructor(levels, parent) {
    Object.assign(this, { levels, parent, key: keyOf(levels.join("|")) });
  }
}

class WordTree {
  words = []; // In the order of the tree.
  #branches = new Map(); // By key.
  #root = new WordBranch([], null);
  #folds = new Map(); // By key, whether the person has folded it.
  #isFoldedByDefault = null;
  #current = null;
  #typed = "";
  #listed = []; // The branch of each row.
  #rows = new Map(); // By key. They are kept, since one may have the focus or be half clicked.
  #blocksNearScreen = new Set();
  #watcher = new IntersectionObserver((changes) => this.#onScrolled(changes), {
    root: byId("words"),
    rootMargin: "300px",
  });

  constructor({ onOpen }) {
    this.onOpen = onOpen;
    byId("find").addEventListener("input", () => {
      [this.#typed = ""] = wordsIn(byId("find").value);
      byId("words").scrollTop = 0;
      this.#draw();
    });
    byId("finding").addEventListener("submit", (event) => {
      event.preventDefault();
      if (this.#typed) onOpen(this.#listed[0]?.summary.word ?? this.#typed);
    });
    byId("add-word").addEventListener("click", () => onOpen(this.#typed));
    byId("fold-all").addEventListener("click", () => {
      this.#isFoldedByDefault = this.#isAnyUnfolded();
      this.#folds.clear();
      this.#draw();
    });
  }

  get mostGuessed() {
    let best;
    for (const { summary } of this.#branches.values()) {
      if (summary?.guesses > (best?.guesses ?? 0)) best = summary;
    }
    return best;
  }

  summaryOf(word) {
    return this.#branches.get(pathKeyOf(word))?.summary;
  }

  // The next word, or with -1 the previous, of those whose summary is wanted. It goes round.
  besideCurrent(step, isWanted = () => true) {
    const current = this.#branches.get(this.#current)?.summary?.word;
    const words = this.words.filter((word) => word === current || isWanted(this.summaryOf(word)));
    const at = words.indexOf(current);
    return words.at(at < 0 ? Math.min(step, 0) : (at + step) % words.length);
  }

  show(summaries) {
    this.#root = new WordBranch([], null);
    this.#branches = new Map();
    for (const summary of summaries) {
      const branch = this.#branchAt(levelsOf(summary.word));
      branch.summary = summary;
      for (let above = branch.parent; above; above = above.parent) above.waitingBelow += summary.guesses;
    }
    const all = this.#inOrder(() => true);
    this.words = all.filter(({ summary }) => summary).map(({ summary }) => summary.word);
    this.#draw();
  }

  // Marks the word that the grid shows, or none, and unfolds the way to it.
  mark(word) {
    this.#current = word === undefined ? null : pathKeyOf(word);
    for (let above = this.#branches.get(this.#current)?.parent; above; above = above.parent) {
      this.#folds.set(above.key, false);
    }
    byId("find").value = this.#typed = "";
    this.#draw();
    const position = this.#listed.findIndex(({ key }) => key === this.#current);
    if (position < 0) return;
    this.#fill(byId("blocks").children[Math.floor(position / ROWS_PER_BLOCK)]);
    this.#rows.get(this.#current).scrollIntoView({ block: "nearest" });
  }

  #branchAt(levels) {
    if (!levels.length) return this.#root;
    let branch = this.#branches.get(keyOf(levels.join("|")));
    if (!branch) {
      branch = new WordBranch(levels, this.#branchAt(levels.slice(0, -1)));
      branch.parent.children.push(branch);
      this.#branches.set(branch.key, branch);
    }
    return branch;
  }

  #inOrder(isEntered, branch = this.#root, found = []) {
    for (const child of branch.children) {
      found.push(child);
      if (isEntered(child)) this.#inOrder(isEntered, child, found);
    }
    return found;
  }

  #isFolded({ key }) {
    return this.#folds.get(key) ?? this.#isFoldedByDefault ?? this.words.length > MOST_WORDS_UNFOLDED;
  }

  #isAnyUnfolded() {
    return this.#root.children.some((branch) => branch.children.length && !this.#isFolded(branch));
  }

  #draw() {
    if (this.#typed) {
      this.#listed = matching(this.words, this.#typed).map((word) => this.#branches.get(pathKeyOf(word)));
    } else {
      this.#listed = this.#inOrder((branch) => !this.#isFolded(branch));
    }
    const isTree = !this.#typed && this.#root.children.some(({ children }) => children.length);
    byId("sidebar").classList.toggle("tree", isTree);
    byId("fold-all").hidden = !isTree;
    byId("fold-all").textContent = this.#isAnyUnfolded() ? "Fold all" : "Unfold all";
    byId("add-word").hidden = !this.#typed || Boolean(this.summaryOf(this.#typed));
    byId("add-word").textContent = `Add “${this.#typed}”`;
    byId("no-words").hidden = this.words.length > 0 || Boolean(this.#typed);

    const blocks = byId("blocks");
    const count = Math.ceil(this.#listed.length / ROWS_PER_BLOCK);
    while (blocks.children.length > count) {
      this.#watcher.unobserve(blocks.lastChild);
      this.#blocksNearScreen.delete(blocks.lastChild);
      blocks.lastChild.remove();
    }
    while (blocks.children.length < count) {
      const block = element("div");
      block.dataset.first = blocks.children.length * ROWS_PER_BLOCK;
      this.#watcher.observe(blocks.appendChild(block));
    }
    for (const block of blocks.children) {
      if (block === blocks.firstChild || this.#blocksNearScreen.has(block)) this.#fill(block);
      else block.replaceChildren();
    }
  }

  #onScrolled(changes) {
    for (const { target, isIntersecting } of changes) {
      if (isIntersecting && target.isConnected) {
        this.#blocksNearScreen.add(target);
        this.#fill(target);
      } else {
        this.#blocksNearScreen.delete(target);
      }
    }
  }

  #fill(block) {
    const first = Number(block.dataset.first);
    const rows = this.#listed.slice(first, first + ROWS_PER_BLOCK).map((branch) => this.#row(branch));
    const isSame = rows.length === block.children.length && rows.every((row, at) => row === block.children[at]);
    if (isSame) return;
    const focused = document.activeElement;
    block.replaceChildren(...rows);
    focused.focus({ preventScroll: true });
  }

  #row(branch) {
    const { key, levels, summary, children } = branch;
    if (!this.#rows.has(key)) this.#rows.set(key, this.#newRow(key));
    const row = this.#rows.get(key);
    const isFolded = this.#isFolded(branch);
    const waiting = summary?.guesses ?? (isFolded ? branch.waitingBelow : 0);
    row.style.setProperty("--depth", this.#typed ? 0 : levels.length - 1);
    row.classList.toggle("heading", !summary);
    row.querySelector("bdi").textContent = levels.at(-1);
    row.querySelector("small").textContent = this.#typed ? pathAbove(levels) : "";
    row.querySelector(".yours").textContent = summary?.confirmed ? numeral(summary.confirmed) : "";
    row.querySelector(".waiting span").textContent = waiting ? numeral(waiting) : "";
    row.querySelector("meter").value = summary?.precision ?? 0;
    row.querySelector("meter").classList.toggle("unused", !summary?.guesses);

    const opener = row.querySelector(".row");
    opener.title = summary ? `${summary.word}: ${summary.confirmed} confirmed. ${outlook(summary)}` : "";
    opener.ariaLabel = opener.title || levels.at(-1);
    opener.ariaCurrent = key === this.#current;
    const folder = row.querySelector(".fold");
    folder.hidden = Boolean(this.#typed) || !children.length;
    folder.ariaExpanded = !isFolded;
    folder.ariaLabel = `The words under ${levels.at(-1)}`;
    return row;
  }

  #newRow(key) {
    const row = fromTemplate("word");
    const fold = () => {
      this.#folds.set(key, !this.#isFolded({ key }));
      this.#draw();
    };
    row.querySelector(".fold").addEventListener("click", fold);
    row.querySelector(".row").addEventListener("click", () => {
      const { summary } = this.#branches.get(key);
      if (summary) this.onOpen(summary.word);
      else fold();
    });
    return row;
  }
}

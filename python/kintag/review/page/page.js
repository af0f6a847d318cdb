// The page as a whole: what the grid shows, the steps that change it, and keeping it up to date.

const POLL_MILLISECONDS = 1000;
const POLL_REST_FACTOR = 5; // After a slow poll, kintag gets this much longer for its own work.
const VERDICTS_DONE = { confirmed: "given to", rejected: "rejected for", candidates: "undecided for" };

class Page {
  // One of {}, for all photos; {word, tab}; {text, kind}; and {like}.
  view = {};
  #isViewChosen = false; // Until the person chooses one, the page opens the word with most guesses.
  #viewOnItsWay = null;
  #isStale = false; // Whether kintag has another order than the grid shows.
  #status = {};
  #listingRequests = 0;
  #wordRequests = 0;

  constructor(folder) {
    this.folder = folder;
    pictures.update(folder.revisions);
    const decide = (...decision) => this.decide(...decision);
    this.grid = new PhotoGrid(folder.photos, {
      onChange: () => showActions(this.grid.selection.chosen.length, this.view.tab),
      onOpen: () => this.viewer.open(),
    });
    this.tree = new WordTree({ onOpen: (word) => this.openWord(word) });
    this.filters = new FilterBar(folder.folders, { onChange: () => this.#choose(this.#viewOnItsWay ?? this.view) });
    this.viewer = new Viewer(this.grid, folder, { knownWords: () => this.tree.words, decide });
    this.writing = new WritingDialog(folder, this.filters, { decide, write: (...request) => this.write(...request) });
    document.title = `${folder.name} · kintag`;
    byId("folder").textContent = folder.name;
    say(`Each decision is written at once into ${folder.target}.`);
    steps.showButtons();
  }

  open(view) {
    byId("menu").ariaExpanded = false;
    byId("scroller").focus();
    return this.#choose(view);
  }

  openWord(word, tab = "candidates") {
    if (word !== undefined) return this.open({ word, tab });
  }

  openSimilar() {
    if (this.grid.cursor < 0) return;
    this.viewer.dialog.close();
    return this.open({ like: this.grid.photos[this.grid.cursor] });
  }

  refreshIfStale() {
    if (this.#isStale && !this.#viewOnItsWay) return this.#list(this.view, this.grid.cursor);
  }

  decide(photos, words, verdict) {
    const quoted = words.map((word) => `“${word}”`).join(", ");
    const describe = (count) => `${quoted} ${VERDICTS_DONE[verdict]} ${count}`;
    const decision = { photos, words, verdict, revisions: pictures.revisions };
    return this.#change(() => steps.take("decide", decision, describe));
  }

  judgeChosen(verdict) {
    const photos = this.grid.chosenPhotos;
    if (this.view.word && photos.length) return this.decide(photos, [this.view.word], verdict);
  }

  write(query, body) {
    const path = `write?${new URLSearchParams(query)}`;
    return this.#change(() => steps.take(path, body, (count) => `guesses for ${count}`));
  }

  takeBack() {
    return this.#change(() => steps.takeBack());
  }

  #choose(view) {
    this.#isViewChosen = true;
    return this.#list(view);
  }

  // The view changes together with its photos, so a key never judges one word on another's.
  async #list(view, cursor = -1, isStillWanted = () => true) {
    const request = ++this.#listingRequests;
    this.#viewOnItsWay = view;
    byId("scroller").ariaBusy = view !== this.view;
    const listing = await this.#listingOf(view).finally(() => {
      if (request !== this.#listingRequests) return;
      this.#viewOnItsWay = null;
      byId("scroller").ariaBusy = false;
    });
    if (request !== this.#listingRequests || !isStillWanted()) return;
    if (view !== this.view) {
      this.tree.mark(view.word);
      byId("search").value = view.text ?? "";
    }
    this.view = view;
    this.grid.show(listing, cursor);
    this.filters.showGrouping(listing.is_ranked);
    this.#setStale(false);
    this.#showHeading();
    this.#countWords();
  }

  #listingOf({ word, tab, text, kind = "", like }) {
    const query = { ...this.filters.query, ...this.filters.grouping };
    if (word) return get(`word/${tab}`, { ...query, word });
    if (text) return get("search", { ...query, text, kind });
    if (like !== undefined) return get(`like/${like}`, query);
    return get("photos", query);
  }

  // Takes a step, and then brings up to date whatever is in front.
  #change(step) {
    return steps.run(async () => {
      await step();
      const inFront = [this.viewer, this.writing].find(({ isOpen }) => isOpen);
      if (inFront) {
        this.#setStale(true);
        await inFront.refresh();
      } else if (this.#viewOnItsWay && this.#viewOnItsWay !== this.view) {
        await this.#list(this.#viewOnItsWay);
      } else {
        await this.#list(this.view, this.grid.selection.chosen[0] ?? -1);
      }
      this.#takeStatus(await get("status"));
    });
  }

  async poll() {
    const start = performance.now();
    try {
      const [before, status] = [this.#status, await get("status")];
      if (steps.isBusy) return showStatus(status); // The step will bring the page up to date.
      this.#takeStatus(status);
      const hasLoaded = before.stage && !status.stage;
      if (status.failure && !before.failure) say(status.failure, true);
      if (hasLoaded && this.writing.isOpen) await this.writing.refresh();
      if (hasLoaded || status.version !== before.version) await this.#followChanges();
    } catch (error) {
      say(error.message, true);
    } finally {
      const rest = Math.max(POLL_MILLISECONDS, POLL_REST_FACTOR * (performance.now() - start));
      setTimeout(() => this.poll(), rest);
    }
  }

  // Photos never move under someone who is at work on them: a button offers the new order.
  async #followChanges() {
    await this.#countWords();
    if (this.#viewOnItsWay || steps.isBusy) return;
    const isIdle = () => this.grid.isUntouched && !steps.isBusy;
    const best = this.tree.mostGuessed;
    if (isIdle() && best && !this.#isViewChosen) {
      await this.#list({ word: best.word, tab: "candidates" }, -1, isIdle);
      this.#isViewChosen = true;
    } else if (isIdle()) {
      await this.#list(this.view, -1, isIdle);
    } else if (!this.#isStale) {
      const [shown, listing] = [this.grid.listing, await this.#listingOf(this.view)];
      if (shown !== this.grid.listing) return;
      const orderOf = ({ photos, sections }) => `${photos} ${sections.map(({ size }) => size)}`;
      if (orderOf(listing) === orderOf(shown)) this.grid.update(listing);
      else this.#setStale(true);
    }
  }

  async #countWords() {
    const request = ++this.#wordRequests;
    const { words, overview } = await get("words", this.filters.query);
    if (request !== this.#wordRequests) return;
    this.tree.show(words);
    this.filters.showOverview(overview);
    byId("total").textContent = numeral(overview.passing);
    this.#showHeading();
  }

  #takeStatus(status) {
    this.#status = status;
    pictures.update(status.revisions);
    showStatus(status);
  }

  #setStale(isStale) {
    this.#isStale = isStale;
    byId("refresh").hidden = !isStale;
  }

  #showHeading() {
    showHeading({
      view: this.view,
      listing: this.grid.listing,
      summary: this.view.word && this.tree.summaryOf(this.view.word),
      names: this.folder.photos,
      isFiltered: this.filters.isSet,
      isLoading: Boolean(this.#status.stage),
      onSearch: (kind) => this.open({ text: this.view.text, kind }),
    });
  }
}

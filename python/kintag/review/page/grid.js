// A grid of any length, which holds only the tiles and headings near the screen.

const SPARE_ROWS = 2;
// As `Badge` in answers.py.
const BADGES = { written: 1, rawAndJpeg: 2, copies: 4, hasOwnWords: 8 };

class PhotoGrid {
  listing = { photos: [], sections: [] };
  selection = new TileSelection();
  #layout = new TileLayout([], 0);
  #tiles = new Map(); // By photo, so that a new order keeps the pictures that it can.
  #headings = new Map(); // By the position of their first tile.

  constructor(names, { onChange, onOpen }) {
    Object.assign(this, { names, onChange, scroller: byId("scroller"), node: byId("grid") });
    const positionOf = (event) => Number(event.target.closest(".tile")?.dataset.position ?? -1);
    this.node.addEventListener("click", (event) => {
      const position = positionOf(event);
      if (position < 0) return;
      this.moveTo(position, event.shiftKey);
      if (!event.shiftKey) this.toggleTile();
    });
    this.node.addEventListener("dblclick", (event) => positionOf(event) >= 0 && onOpen());
    this.scroller.addEventListener("scroll", () => this.#draw());
    new ResizeObserver(() => this.#measure()).observe(this.scroller);
  }

  get photos() {
    return this.listing.photos;
  }

  get cursor() {
    return this.selection.cursor;
  }

  get chosenPhotos() {
    return this.selection.chosen.map((position) => this.photos[position]);
  }

  get isUntouched() {
    return this.cursor < 0 && this.scroller.scrollTop === 0;
  }

  // Without a cursor, it starts at the top.
  show(listing, cursor = -1) {
    this.selection = new TileSelection();
    this.update(listing);
    if (cursor < 0) this.scroller.scrollTop = 0;
    else this.moveTo(cursor);
    this.#redraw();
  }

  // For a listing of the same photos in the same order.
  update(listing) {
    this.listing = listing;
    this.#measure();
  }

  selectNothing() {
    this.selection = new TileSelection();
    this.#redraw();
  }

  moveTo(position, isExtending = false) {
    if (!this.photos.length) return;
    position = clamp(position, 0, this.photos.length - 1);
    if (isExtending) this.selection.extendTo(position);
    else this.selection.moveTo(position);

    const { top } = this.#layout.placeOf(position);
    const highest = top - this.#layout.sectionOf(position).headingHeight; // A heading may cover it.
    const lowest = top + this.#layout.rowHeight + GAP - this.scroller.clientHeight;
    this.scroller.scrollTop = Math.min(highest, Math.max(this.scroller.scrollTop, lowest));
    this.#redraw();
  }

  toggleTile() {
    if (!this.photos.length) return;
    this.selection.toggle({ first: this.#cursorOrFirstShown(), size: 1 });
    this.#redraw();
  }

  toggleSection(position = undefined) {
    if (!this.photos.length) return;
    this.selection.toggle(this.#layout.sectionOf(position ?? this.#cursorOrFirstShown()));
    this.#redraw();
  }

  selectUpToCursor() {
    if (!this.photos.length) return;
    this.selection.selectUpToCursor();
    this.#redraw();
  }

  // To the start of the next section, or with -1 of the previous, which comes to the top.
  moveBySection(step) {
    if (!this.photos.length) return;
    const { first, size } = this.#layout.sectionOf(this.#cursorOrFirstShown());
    const section = this.#layout.sectionOf(step > 0 ? first + size : first - 1);
    this.scroller.scrollTop = section.top;
    this.moveTo(section.first);
  }

  // Returns whether the key was one that moves.
  moveByKey({ key, shiftKey }) {
    const rowsShown = Math.max(1, Math.floor(this.scroller.clientHeight / this.#layout.rowHeight));
    const target = {
      ArrowLeft: (from) => from - 1,
      ArrowRight: (from) => from + 1,
      ArrowUp: (from) => this.#layout.rowsAway(from, -1),
      ArrowDown: (from) => this.#layout.rowsAway(from, 1),
      PageUp: (from) => this.#layout.rowsAway(from, -rowsShown),
      PageDown: (from) => this.#layout.rowsAway(from, rowsShown),
      Home: () => 0,
      End: () => Infinity,
    }[key];
    if (!target) return false;
    if (!this.photos.length) return true;
    const from = this.#cursorOrFirstShown();
    const onlyShowsCursor = this.cursor < 0 && !shiftKey && key !== "Home" && key !== "End";
    this.moveTo(onlyShowsCursor ? from : target(from), shiftKey);
    return true;
  }

  #cursorOrFirstShown() {
    if (this.cursor >= 0) return this.cursor;
    return this.#layout.positionAt(this.scroller.scrollTop + this.#layout.rowHeight / 2);
  }

  #redraw() {
    this.#draw();
    this.onChange();
  }

  #measure() {
    const { sections, photos } = this.listing;
    const withoutHeadings = [{ size: photos.length }];
    this.#layout = new TileLayout(sections.length ? sections : withoutHeadings, this.node.clientWidth);
    this.node.style.setProperty("--width", `${this.#layout.columnWidth - GAP}px`);
    this.node.style.setProperty("--height", `${this.#layout.rowHeight - GAP}px`);
    this.node.style.setProperty("--heading", `${HEADING_HEIGHT}px`);
    this.node.style.height = `${this.#layout.height}px`;
    this.#draw();
  }

  #draw() {
    const spare = SPARE_ROWS * this.#layout.rowHeight;
    const top = this.scroller.scrollTop - spare;
    const bottom = this.scroller.scrollTop + this.scroller.clientHeight + spare;
    this.#drawTiles(top, bottom);
    this.#drawHeadings(top, bottom);
    const current = this.#tiles.get(this.photos[this.cursor]);
    this.scroller.setAttribute("aria-activedescendant", current?.id ?? "");
  }

  #drawTiles(top, bottom) {
    const tiles = new Map();
    const last = this.photos.length ? this.#layout.positionAt(bottom, this.#layout.columns - 1) : -1;
    for (let position = last < 0 ? 0 : this.#layout.positionAt(top); position <= last; position++) {
      const photo = this.photos[position];
      tiles.set(photo, this.#tiles.get(photo) ?? this.#newTile(photo));
      this.#fillTile(tiles.get(photo), position);
    }
    for (const [photo, tile] of this.#tiles) {
      if (tiles.has(photo)) continue;
      tile.querySelector("img").removeAttribute("src"); // That ends a download which is not wanted.
      tile.remove();
    }
    this.#tiles = tiles;
  }

  #newTile(photo) {
    const tile = Object.assign(fromTemplate("tile"), { id: `photo-${photo}`, title: this.names[photo] });
    const image = pictures.show(tile.querySelector("img"), "small", photo);
    tile.querySelector(".unreadable bdi").textContent = fileName(this.names[photo]);
    image.addEventListener("error", () => tile.classList.add("broken"));
    image.addEventListener("load", () => tile.classList.remove("broken"));
    return this.node.appendChild(tile);
  }

  #fillTile(tile, position) {
    const { left, top } = this.#layout.placeOf(position);
    const { percents, badges } = this.listing;
    const has = (badge) => Boolean(badges[position] & badge);
    tile.dataset.position = position;
    tile.style.left = `${left}px`;
    tile.style.top = `${top}px`;
    tile.querySelector(".chance").textContent = percents ? `${percents[position]}%` : "";
    tile.querySelector(".raw").hidden = !has(BADGES.rawAndJpeg);
    tile.querySelector(".copies").hidden = !has(BADGES.copies);
    tile.querySelector(".own").hidden = !has(BADGES.hasOwnWords);
    tile.querySelector(".guessed").hidden = !has(BADGES.written);
    tile.classList.toggle("written", has(BADGES.written) && Boolean(this.listing.is_for_word));
    tile.classList.toggle("cursor", position === this.cursor);
    tile.ariaSelected = this.selection.positions.has(position);
    tile.ariaPosInSet = position + 1;
    tile.ariaSetSize = this.photos.length;
  }

  #drawHeadings(top, bottom) {
    const headings = new Map();
    for (const section of this.#layout.sectionsBetween(top, bottom)) {
      if (!section.title) continue;
      headings.set(section.first, this.#headings.get(section.first) ?? this.#newHeading(section.first));
      this.#fillHeading(headings.get(section.first), section);
    }
    for (const [first, heading] of this.#headings) {
      if (!headings.has(first)) heading.remove();
    }
    this.#headings = headings;
  }

  #newHeading(first) {
    const heading = fromTemplate("section");
    heading.querySelector("button").addEventListener("click", () => {
      this.toggleSection(first);
      this.scroller.focus();
    });
    return this.node.appendChild(heading);
  }

  // The element is as high as its section, so that its button sticks to the top of the screen.
  #fillHeading(heading, section) {
    const selected = this.selection.countIn(section);
    heading.style.top = `${section.top}px`;
    heading.style.height = `${section.height}px`;
    heading.querySelector(".name").textContent = section.title;
    heading.querySelector(".detail").textContent = section.detail;
    heading.querySelector(".count").textContent = numeral(section.size);
    const isMixed = selected > 0 && selected < section.size;
    heading.querySelector("button").ariaChecked = isMixed ? "mixed" : selected > 0;
  }
}

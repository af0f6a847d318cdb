// A grid of any length, which holds only the tiles near the screen.

const GAP = 10;
const SPARE_ROWS = 2;

class Grid {
  photos = [];
  percents = null;
  selected = new Set(); // Of positions.
  cursor = -1;
  #anchor = 0;
  #beforeRange = new Set();
  #tiles = new Map(); // By photo, so that a new ranking keeps the pictures that it can.
  #columns = 1;
  #width = 0;
  #height = 0;

  constructor(names, { changed, opened }) {
    Object.assign(this, { names, changed, scroller: byId("scroller"), node: byId("grid") });
    const positionOf = (event) => Number(event.target.closest(".tile")?.dataset.position ?? -1);
    this.node.addEventListener("click", (event) => {
      const position = positionOf(event);
      if (position < 0) return;
      this.moveTo(position, event.shiftKey);
      if (!event.shiftKey) this.toggle();
    });
    this.node.addEventListener("dblclick", (event) => positionOf(event) >= 0 && opened());
    this.scroller.addEventListener("scroll", () => this.#draw());
    new ResizeObserver(() => this.#measure()).observe(this.scroller);
  }

  // The selected photos, or else the one under the cursor.
  get chosen() {
    const positions = this.selected.size || this.cursor < 0 ? [...this.selected] : [this.cursor];
    return positions.sort((a, b) => a - b).map((position) => this.photos[position]);
  }

  get isUntouched() {
    return this.cursor < 0 && this.scroller.scrollTop === 0;
  }

  show({ photos, percents }, cursor = -1) {
    Object.assign(this, { photos, percents });
    this.selected = new Set();
    this.#measure();
    if (cursor < 0) this.scroller.scrollTop = 0;
    if (cursor < 0 || !photos.length) this.release();
    else this.moveTo(cursor);
  }

  release() {
    [this.selected, this.#beforeRange, this.cursor, this.#anchor] = [new Set(), new Set(), -1, 0];
    this.#update();
  }

  moveTo(position, extending = false) {
    if (!this.photos.length) return;
    this.cursor = Math.max(0, Math.min(position, this.photos.length - 1));
    if (extending) {
      this.selected = new Set(this.#beforeRange);
      const [first, last] = [this.#anchor, this.cursor].sort((a, b) => a - b);
      for (let each = first; each <= last; each++) this.selected.add(each);
    } else {
      [this.#anchor, this.#beforeRange] = [this.cursor, new Set(this.selected)];
    }
    const top = Math.floor(this.cursor / this.#columns) * this.#height;
    const lowest = top + this.#height + GAP - this.scroller.clientHeight;
    this.scroller.scrollTop = Math.min(top, Math.max(this.scroller.scrollTop, lowest));
    this.#update();
  }

  toggle() {
    if (!this.photos.length) return;
    this.cursor = Math.max(this.cursor, 0);
    if (!this.selected.delete(this.cursor)) this.selected.add(this.cursor);
    this.moveTo(this.cursor);
  }

  selectUpToCursor() {
    this.#anchor = 0;
    this.moveTo(this.cursor, true);
  }

  // Whether the key was one that moves.
  move({ key, shiftKey }) {
    const screenful = this.#columns * Math.max(1, Math.floor(this.scroller.clientHeight / this.#height));
    const step = {
      ArrowLeft: -1,
      ArrowRight: 1,
      ArrowUp: -this.#columns,
      ArrowDown: this.#columns,
      PageUp: -screenful,
      PageDown: screenful,
      Home: -Infinity,
      End: Infinity,
    }[key];
    if (step === undefined) return false;
    if (this.cursor >= 0 || shiftKey || key === "End") {
      this.moveTo(Math.max(this.cursor, 0) + step, shiftKey);
    } else {
      this.moveTo(Math.ceil(this.scroller.scrollTop / this.#height) * this.#columns);
    }
    return true;
  }

  #update() {
    this.#draw();
    this.changed();
  }

  #measure() {
    const room = this.node.clientWidth + GAP;
    this.#columns = Math.max(2, Math.floor(room / 185));
    this.#width = room / this.#columns;
    this.#height = Math.round((this.#width - GAP) * 2 / 3) + GAP;
    this.node.style.setProperty("--width", `${this.#width - GAP}px`);
    this.node.style.setProperty("--height", `${this.#height - GAP}px`);
    this.node.style.height = `${Math.ceil(this.photos.length / this.#columns) * this.#height}px`;
    this.#draw();
  }

  #draw() {
    const { scrollTop, clientHeight } = this.scroller;
    const first = Math.max(0, Math.floor(scrollTop / this.#height) - SPARE_ROWS) * this.#columns;
    const last = (Math.ceil((scrollTop + clientHeight) / this.#height) + SPARE_ROWS) * this.#columns;
    const tiles = new Map();
    this.photos.slice(first, last).forEach((photo, offset) => {
      tiles.set(photo, this.#placed(this.#tiles.get(photo) ?? this.#made(photo), first + offset));
    });
    for (const [photo, tile] of this.#tiles) {
      if (tiles.has(photo)) continue;
      tile.firstChild.removeAttribute("src"); // That ends a download which is no longer wanted.
      tile.remove();
    }
    this.#tiles = tiles;
    const current = tiles.get(this.photos[this.cursor]);
    this.scroller.setAttribute("aria-activedescendant", current?.id ?? "");
  }

  #made(photo) {
    const tile = Object.assign(fromTemplate("tile"), { id: `photo-${photo}`, title: this.names[photo] });
    pictures.show(tile.firstChild, "small", photo);
    return this.node.appendChild(tile);
  }

  #placed(tile, position) {
    tile.dataset.position = position;
    tile.style.left = `${(position % this.#columns) * this.#width}px`;
    tile.style.top = `${Math.floor(position / this.#columns) * this.#height}px`;
    tile.lastChild.textContent = this.percents ? `${this.percents[position]}%` : "";
    tile.classList.toggle("cursor", position === this.cursor);
    return Object.assign(tile, {
      ariaSelected: this.selected.has(position),
      ariaPosInSet: position + 1,
      ariaSetSize: this.photos.length,
    });
  }
}

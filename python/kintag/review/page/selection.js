// Which tiles are selected, and where the cursor is. Both go by positions in the grid.

class TileSelection {
  positions = new Set();
  cursor = -1;
  #anchor = 0; // Where a range starts.
  #beforeRange = new Set();

  // The selected positions, ascending, or else the cursor's.
  get chosen() {
    if (this.positions.size || this.cursor < 0) return [...this.positions].sort((a, b) => a - b);
    return [this.cursor];
  }

  moveTo(position) {
    this.cursor = this.#anchor = position;
    this.#beforeRange = new Set(this.positions);
  }

  extendTo(position) {
    this.cursor = position;
    this.positions = new Set(this.#beforeRange);
    const last = Math.max(this.#anchor, position);
    for (let each = Math.min(this.#anchor, position); each <= last; each++) this.positions.add(each);
  }

  selectUpToCursor() {
    this.#anchor = 0;
    this.extendTo(Math.max(this.cursor, 0));
  }

  countIn({ first, size }) {
    if (!this.positions.size) return 0;
    let count = 0;
    for (let each = first; each < first + size; each++) count += this.positions.has(each);
    return count;
  }

  // Selects a run of tiles or, if all of them are selected already, none of them.
  toggle({ first, size }) {
    const isSelected = this.countIn({ first, size }) === size;
    for (let each = first; each < first + size; each++) {
      if (isSelected) this.positions.delete(each);
      else this.positions.add(each);
    }
    const holdsCursor = this.cursor >= first && this.cursor < first + size;
    this.moveTo(holdsCursor ? this.cursor : first);
  }
}

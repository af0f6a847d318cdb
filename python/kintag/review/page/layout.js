// Where each tile and heading of the grid lies. A position is a tile's number in the grid's order.

const GAP = 10;
const HEADING_HEIGHT = 40;
const LEAST_COLUMN_WIDTH = 185;

class TileLayout {
  // Each of `sections` has a `size` and, if it has a heading, a `title`.
  constructor(sections, width) {
    this.columns = Math.max(2, Math.floor((width + GAP) / LEAST_COLUMN_WIDTH));
    this.columnWidth = (width + GAP) / this.columns;
    this.rowHeight = Math.round(((this.columnWidth - GAP) * 2) / 3) + GAP;
    this.height = 0;
    this.size = 0;
    this.sections = sections.map((section) => {
      const headingHeight = section.title ? HEADING_HEIGHT : 0;
      const height = headingHeight + Math.ceil(section.size / this.columns) * this.rowHeight;
      const placed = { ...section, first: this.size, top: this.height, height, headingHeight };
      this.height += height;
      this.size += section.size;
      return placed;
    });
  }

  sectionOf(position) {
    return this.sections[this.#lastIndexUpTo("first", position)];
  }

  sectionsBetween(top, bottom) {
    return this.sections.slice(this.#lastIndexUpTo("top", top), this.#lastIndexUpTo("top", bottom) + 1);
  }

  placeOf(position) {
    const section = this.sectionOf(position);
    const row = Math.floor((position - section.first) / this.columns);
    return {
      left: ((position - section.first) % this.columns) * this.columnWidth,
      top: section.top + section.headingHeight + row * this.rowHeight,
    };
  }

  // The tile in a column of the row at some height. A short row gives its last tile.
  positionAt(top, column = 0) {
    const section = this.sections[this.#lastIndexUpTo("top", top)];
    const lastRow = Math.ceil(section.size / this.columns) - 1;
    const row = clamp(Math.floor((top - section.top - section.headingHeight) / this.rowHeight), 0, lastRow);
    return section.first + Math.min(row * this.columns + column, section.size - 1);
  }

  // The tile in the same column, some rows down or, if `rows` is negative, up.
  rowsAway(position, rows) {
    const section = this.sectionOf(position);
    const column = (position - section.first) % this.columns;
    let top = this.placeOf(position).top + rows * this.rowHeight;
    if (rows < 0 && top < section.top + section.headingHeight) top -= section.headingHeight;
    return this.positionAt(top, column);
  }

  // A binary search for the last section whose `field` is at most `value`, or else the first.
  #lastIndexUpTo(field, value) {
    let [low, high] = [0, this.sections.length - 1];
    while (low < high) {
      const middle = Math.ceil((low + high) / 2);
      if (this.sections[middle][field] <= value) low = middle;
      else high = middle - 1;
    }
    return low;
  }
}

function clamp(value, least, most) {
  return Math.max(least, Math.min(value, most));
}

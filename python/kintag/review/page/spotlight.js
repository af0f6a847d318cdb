// Where a word is seen: a shade over the enlarged photo, which leaves that part bright.

class Spotlight {
  #requests = 0;

  // Some part of a photo always fits a word best, so the caption says how much that means.
  async show(photo, { word, verdict, chance }) {
    const request = ++this.#requests;
    const [large, shade, canvas] = [byId("large"), new Image(), byId("shade")];
    const found = await get(`where/${photo}`, { word });
    if (found.shade) shade.src = found.shade;
    const isDecoded = await Promise.all([found.shade && shade.decode(), large.decode()]).catch(() => false);
    if (!isDecoded || request !== this.#requests) return;

    // With the photo's own shape and style, the canvas lies exactly on it in any window.
    const scale = Math.ceil(shade.naturalWidth / Math.max(large.naturalWidth, large.naturalHeight)) || 1;
    Object.assign(canvas, { width: scale * large.naturalWidth, height: scale * large.naturalHeight });
    if (found.shade) canvas.getContext("2d").drawImage(shade, 0, 0, canvas.width, canvas.height);
    const isLikely = verdict ?? Math.round(100 * chance) >= 50;
    if (found.reason) byId("seen").textContent = `“${word}” is ${found.reason}`;
    else if (isLikely) byId("seen").textContent = `Where “${word}” is seen`;
    else byId("seen").textContent = `What looks most like “${word}”`;
    byId("easel").classList.add("lit");
  }

  hide() {
    this.#requests++;
    byId("easel").classList.remove("lit");
  }
}

// This element plays the GIF in its data-gif attribute, with a pause, steps and a slider. Until it can, the image
// inside it shows. A page that is opened from a file may not read that image's bytes, so they stand twice.
customElements.get("unseen-player") || customElements.define("unseen-player", class extends HTMLElement {
  static MARKUP = `<style>
      :host { display: block; }
      canvas { display: block; max-width: 100%; }
      .controls { display: flex; flex-wrap: wrap; align-items: center; gap: .4em; max-width: 40em; margin: .3em 0; }
      button { font: inherit; min-width: 4.2em; min-height: 2em; }
      input { flex: 1 1 8em; }
      span { min-width: 8.5em; font-variant-numeric: tabular-nums; }
    </style>
    <canvas role="img"></canvas>
    <div class="controls">
      <button></button> <button>Back</button> <button>Step</button> <input type="range" aria-label="Frame"> <span></span>
    </div>`;

  connectedCallback() {
    if (!this.shadowRoot) this.build();
    // It runs only while it is on the screen.
    this.observer = new IntersectionObserver((changes) => {
      this.visible = changes.at(-1).isIntersecting;
      this.schedule();
    });
    this.observer.observe(this);
  }

  disconnectedCallback() {
    this.observer.disconnect();
    this.visible = false;
    this.schedule();
  }

  build() {
    const bytes = Uint8Array.from(atob(this.dataset.gif), (each) => each.charCodeAt(0));
    this.frames = this.split(bytes);
    this.attachShadow({ mode: "open" }).innerHTML = this.constructor.MARKUP;
    const parts = this.shadowRoot.querySelectorAll("canvas, button, input, span");
    const [canvas, toggle, back, step, slider, counter] = parts;
    Object.assign(this, { canvas, toggle, slider, counter, wanted: 0, drawn: -1, snapshots: [] });
    Object.assign(canvas, { width: bytes[6] + 256 * bytes[7], height: bytes[8] + 256 * bytes[9] });
    canvas.ariaLabel = this.dataset.label;
    this.draft = canvas.cloneNode().getContext("2d");
    slider.max = this.frames.length - 1;
    toggle.onclick = () => this.go(this.wanted, !this.playing);
    back.onclick = () => this.go(this.wanted - 1, false);
    step.onclick = () => this.go(this.wanted + 1, false);
    slider.oninput = () => this.go(slider.valueAsNumber, false);
    this.setAttribute("data-lm-suppress-shortcuts", ""); // JupyterLab would take the slider's arrow keys.
    this.go(0, !matchMedia("(prefers-reduced-motion: reduce)").matches);
  }

  // Each frame as a GIF of its own, which the browser decodes. A frame holds only what differs from the one before.
  split(bytes) {
    const palette = (flags) => (flags & 0x80 ? 6 << (flags & 7) : 0);
    const head = bytes.subarray(0, 13 + palette(bytes[10])), frames = [];
    let control = new Uint8Array();
    for (let at = head.length; at < bytes.length && bytes[at] !== 0x3b; ) {
      const start = at, isImage = bytes[at] === 0x2c;
      at += isImage ? 11 + palette(bytes[at + 9]) : 2;
      while (bytes[at]) at += bytes[at] + 1;
      const block = bytes.subarray(start, ++at);
      if (isImage) {
        const [left, top, width, height] = [1, 3, 5, 7].map((place) => block[place] + 256 * block[place + 1]);
        // Its screen is cut down to the frame, since browsers differ in what they put around a first frame.
        const screen = [head.subarray(0, 6), block.subarray(5, 9), head.subarray(10)];
        const image = [Uint8Array.of(0x2c, 0, 0, 0, 0), block.subarray(5), Uint8Array.of(0x3b)];
        const gif = new Blob([...screen, control, ...image], { type: "image/gif" });
        frames.push({ gif, box: [left, top, width, height], delay: 10 * (control[4] + 256 * control[5]) || 100 });
      } else if (block[1] === 0xf9) control = block;
    }
    return frames;
  }

  go(frame, playing) {
    this.wanted = this.slider.value = (frame + this.frames.length) % this.frames.length;
    this.playing = playing;
    this.toggle.textContent = playing ? "Pause" : "Play";
    this.schedule();
    this.draw();
  }

  schedule() {
    clearTimeout(this.timer);
    if (this.playing && this.visible) {
      this.timer = setTimeout(() => this.go(this.wanted + 1, true), this.frames[this.wanted].delay);
    }
  }

  async draw() {
    if (this.drawing) return;
    this.drawing = true;
    const every = 20; // Going back starts from a snapshot, of which one is kept in so many frames.
    while (this.drawn !== this.wanted) {
      if (this.drawn > this.wanted) {
        this.drawn = this.wanted - (this.wanted % every);
        this.draft.drawImage(this.snapshots[this.drawn], 0, 0);
      } else {
        const { gif, box } = this.frames[++this.drawn], patch = await createImageBitmap(gif);
        this.draft.drawImage(patch, ...box);
        patch.close();
        if (this.drawn % every === 0) this.snapshots[this.drawn] ??= await createImageBitmap(this.draft.canvas);
      }
    }
    this.canvas.getContext("2d").drawImage(this.draft.canvas, 0, 0);
    this.counter.textContent = `frame ${this.drawn + 1} of ${this.frames.length}`;
    this.drawing = false;
  }
});

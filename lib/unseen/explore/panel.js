// The browser's half of a Panel: it passes the panel's keys to the kernel, and drops the presses that nobody meant.
function attach(panel, model, signal) {
  const list = () => panel.querySelector("select[size]");
  let unanswered = 0;
  const answered = () => unanswered--;
  model.on("msg:custom", answered);
  signal.addEventListener("abort", () => model.off("msg:custom", answered));

  // A held key must not run ahead of a busy kernel, and a choice counts only once the last one's result is on show.
  function press(key, held = false) {
    if (unanswered > 0 && (held || model.get("single").includes(key))) return;
    unanswered++;
    model.send({ key, choice: list()?.selectedIndex ?? null });
  }
  const listen = (target, type, listener) => target.addEventListener(type, listener, { capture: true, signal });
  const focus = () => (list() ?? panel).focus({ preventScroll: true }); // A list has its own use for the arrows.

  // JupyterLab takes the arrows to change cells, and letters to cut or delete them. Here it keeps only its chords.
  const isChord = ({ key, ctrlKey, metaKey, altKey, shiftKey }) =>
    ctrlKey || metaKey || altKey || key === "Escape" || (shiftKey && key === "Enter");
  panel.addEventListener("keydown", (event) => isChord(event) || event.stopPropagation(), { signal });
  listen(window, "keydown", (event) => {
    if (!panel.contains(event.target)) return;
    panel.toggleAttribute("data-lm-suppress-shortcuts", !isChord(event));
    if (isChord(event)) return;
    // Leaving a box of numbers enters its value. Where the arrows move a player, they do so from the box too.
    const moves = model.get("takes_focus") && event.key.startsWith("Arrow");
    const leaves = event.target.matches("input[type=number]") && (event.key === "Enter" || moves);
    if (leaves) focus();
    // From the last cell, it would take the down arrow before the control could.
    if (event.key === "ArrowDown" && event.target.matches("input, select")) event.stopPropagation();
    const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
    const itsOwn = key === "Enter" ? "input, button" : "input, select, [role=slider]";
    if ((event.target.matches(itsOwn) && !leaves) || !model.get("presses").includes(key)) return;
    event.preventDefault();
    event.stopPropagation();
    if (!(event.repeat && model.get("single").includes(key))) press(key, event.repeat);
  });
  listen(panel, "click", (event) => {
    const button = event.target.closest("button");
    const key = button?.className.match(/unseen-key-(\w+)/)?.[1];
    if (key) {
      event.stopPropagation();
      const second = event.detail > 0 && event.detail % 2 === 0; // Of a double click.
      if (!(second && model.get("single").includes(key))) press(key);
    }
    if (event.detail && !event.target.closest("input, select:not([size]), label, .slider-container")) focus();
  });
  listen(window, "dblclick", (event) => {
    if (!panel.contains(event.target)) return;
    event.stopPropagation(); // JupyterLab would move the focus to the cell.
    if (list()?.contains(event.target.closest("option"))) press("Enter");
  });

  // After a choice by mouse from a menu or a box of numbers, the arrows should move the player, and not choose again.
  let byMouse = false;
  listen(panel, "pointerdown", () => (byMouse = true));
  listen(panel, "keydown", () => (byMouse = false));
  listen(panel, "change", (event) => byMouse && event.target.matches("select:not([size]), [type=number]") && focus());

  panel.tabIndex = 0;
  const typing = document.activeElement.matches("input, textarea, select, [contenteditable=true]");
  if (model.get("takes_focus") && !typing) focus();
}

export default {
  render({ model, el }) {
    const stop = new AbortController();
    // A widget is rendered before it is put into its panel, and the panel before it is put on the page.
    const placed = new IntersectionObserver((changes) => {
      if (!changes.at(-1).isIntersecting && !el.isConnected) return;
      placed.disconnect();
      attach(el.closest(".unseen-panel"), model, stop.signal);
    });
    placed.observe(el);
    return () => {
      placed.disconnect();
      stop.abort();
    };
  },
};

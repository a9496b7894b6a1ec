"use strict";

const { earlier, groups, fingerprints } = JSON.parse(document.getElementById("data").textContent);
const form = document.getElementById("review");
const statusLine = document.getElementById("status");
let unsaved = false;

// Earlier decisions carry over, except those that this page asks about again.
function decisions() {
  const restore = new Set(earlier.restore);
  for (const box of form.querySelectorAll("input[data-frame]")) {
    const frame = JSON.parse(box.dataset.frame);
    if (box.checked) restore.add(frame);
    else restore.delete(frame);
  }
  let decided = earlier.groups;
  groups.forEach(({ kind, frames, decision }, number) => {
    const action = form.elements[`group-${number}`].value;
    if (action === (decision ?? "")) return;
    const own = new Set(frames);
    decided = decided.map((old) =>
      old.kind === kind ? { ...old, frames: old.frames.filter((name) => !own.has(name)) } : old,
    );
    if (action) decided.push({ kind, action, frames, fingerprints: fingerprintsOf(frames) });
  });
  const saved = { restore: [...restore], groups: decided.filter((group) => group.frames.length) };
  return restore.size ? { ...saved, fingerprints: fingerprintsOf(saved.restore) } : saved;
}

// They tie the file to this footage: the next day's has the same names.
function fingerprintsOf(frames) {
  const known = { ...earlier.fingerprints, ...fingerprints };
  return Object.fromEntries(frames.filter((n) => Object.hasOwn(known, n)).map((n) => [n, known[n]]));
}

function showStatus(ending) {
  const { restore, groups: decided } = decisions();
  const dropped = decided.filter((group) => group.action !== "keep").length;
  statusLine.textContent =
    `Frames restored: ${restore.length}. Groups dropped: ${dropped}, ` +
    `kept: ${decided.length - dropped}. ${ending}`;
}

form.addEventListener("change", () => {
  unsaved = true;
  showStatus("Not saved yet.");
});

document.getElementById("save").addEventListener("click", () => {
  const link = document.createElement("a");
  const text = JSON.stringify(decisions(), null, 1);
  link.href = URL.createObjectURL(new Blob([text], { type: "application/json" }));
  link.download = "prune-decisions.json";
  link.click();
  unsaved = false;
  showStatus("Run again with --decisions prune-decisions.json.");
});

addEventListener("beforeunload", (event) => {
  if (unsaved) event.preventDefault();
});

showStatus("");

// @ts-check
// This follows page.js on a review, and uses its functions. It expands context, and takes comments.
"use strict";

/**
 * A comment that has not been sent. Its place is "FILE:FIRST:LAST": the file's index, and two
 * lines such as n12, or o12 for a removed one. The lines are empty for a comment on a whole file.
 * @typedef {{place: string, text: string}} Draft
 */

const review = /** @type {HTMLElement} */ (document.getElementById("review"));
const viewId = review.dataset.view ?? "";
const storageKey = "comments:" + review.dataset.drafts;
const expandBy = 20;
const quotedLines = 40;

/** @type {Map<HTMLElement, Draft>} The drafts, by their boxes. */
const drafts = new Map();
/** @type {{box: HTMLElement, line: HTMLElement} | undefined} The newest box, and the line that was tapped for it. */
let newest;
let canPost = viewId !== "";

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {...(Node | string)} children
 */
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

/**
 * @param {string} className
 * @param {string} label
 * @param {() => void} act
 */
function button(className, label, act) {
  const made = element("button", className, label);
  made.addEventListener("click", (event) => {
    event.preventDefault(); // It may be in a summary.
    act();
  });
  return made;
}

// Context

/**
 * Moves lines out of a gap, from its top or its bottom.
 * @param {Element} gap
 * @param {"down" | "up"} direction
 * @param {number} count
 */
function expand(gap, direction, count) {
  const hidden = Array.from(gap.children).slice(1);
  const left = Math.max(0, hidden.length - count);
  if (direction === "down") gap.before(...hidden.slice(0, count));
  else gap.after(...hidden.slice(left));
  if (left === 0) gap.remove();
  else /** @type {Element} */ (gap.querySelector(".count")).textContent = left === 1 ? "1 line" : left + " lines";
}

/** @param {Element} gap */
function addArrows(gap) {
  const summary = /** @type {HTMLElement} */ (gap.firstElementChild);
  summary.addEventListener("click", (event) => {
    if (event.defaultPrevented) return;
    event.preventDefault();
    expand(gap, "down", Infinity);
  });
  if (gap.childElementCount - 1 <= expandBy) return;
  const arrow = (/** @type {"down" | "up"} */ direction, /** @type {string} */ sign) => {
    const made = button(direction, sign, () => expand(gap, direction, expandBy));
    made.setAttribute("aria-label", `Expand ${direction}`);
    summary.prepend(made);
  };
  if (gap.nextElementSibling) arrow("up", "↑");
  if (gap.querySelector("p")?.dataset.n !== "1") arrow("down", "↓");
}

// Places

/** @param {Element} file */
const linesOf = (file) => /** @type {HTMLElement[]} */ (Array.from(file.querySelectorAll("[data-n]")));
/** @param {HTMLElement} line */
const nameOf = (line) => (line.matches(".del") ? "o" : "n") + line.dataset.n;
/** @param {Element} inside */
const fileOf = (inside) => /** @type {HTMLDetailsElement} */ (inside.closest(".diff"));

/**
 * The place from one line to another, in either order.
 * @param {HTMLElement} one
 * @param {HTMLElement} other
 */
function placeOf(one, other) {
  const ends = one.compareDocumentPosition(other) & Node.DOCUMENT_POSITION_PRECEDING ? [other, one] : [one, other];
  return [fileOf(one).id.slice(1), ...ends.map(nameOf)].join(":");
}

/** @param {string} place */
function locate(place) {
  const [index, first, last] = place.split(":");
  const file = /** @type {HTMLDetailsElement | null} */ (document.getElementById("f" + index));
  const all = file ? linesOf(file) : [];
  const [from, to] = [first, last].map((name) => all.findIndex((line) => nameOf(line) === name));
  return { file, lines: from < 0 ? [] : all.slice(from, to + 1) };
}

/**
 * Names lines by their numbers in the new file, or in the old one if all were removed.
 * @param {HTMLElement[]} lines
 */
function describe(lines) {
  if (lines.length === 0) return "whole file";
  const kept = lines.filter((line) => !line.matches(".del"));
  const numbers = (kept.length > 0 ? kept : lines).map((line) => line.dataset.n);
  const span = numbers.length === 1 ? "line " + numbers[0] : `lines ${numbers[0]}–${numbers[numbers.length - 1]}`;
  return kept.length > 0 ? span : "removed " + span;
}

/**
 * Puts a comment's box under its lines, which it brings out of any gap.
 * @param {HTMLElement} box
 * @param {string} place
 */
function putBox(box, place) {
  const { file, lines } = locate(place);
  if (!file) return;
  for (const line of lines) {
    const gap = line.closest(".gap");
    if (gap) expand(gap, "down", Infinity);
  }
  let above = lines[lines.length - 1] ?? file.firstElementChild;
  while (above.nextElementSibling?.matches(".comment") && above.nextElementSibling !== box) above = /** @type {HTMLElement} */ (above.nextElementSibling);
  above.after(box);
  const words = describe(lines);
  /** @type {Element} */ (box.querySelector("strong")).textContent = words[0].toUpperCase() + words.slice(1);
  file.open = true;
}

// Comments

/** @param {Draft} draft */
function addDraft(draft) {
  const text = Object.assign(element("textarea", ""), { value: draft.text, rows: 2, placeholder: "Comment for Claude" });
  const hint = element("span", "");
  const done = button("done", "Done", () => {
    text.blur();
    settle();
    if (draft.text.trim() === "") removeDraft(box);
  });
  const box = element("section", "comment", element("header", "", element("strong", ""), hint, button("delete", "Delete", () => removeDraft(box)), done), text);
  text.addEventListener("input", () => {
    draft.text = text.value;
    hint.textContent = "";
    notice.value = "";
    update();
  });
  drafts.set(box, draft);
  putBox(box, draft.place);
  watchText(text);
  return box;
}

/** @param {HTMLElement} box */
function removeDraft(box) {
  drafts.delete(box);
  box.remove();
  update();
}

/** Ends work on the newest box, and takes it away if nothing was written. */
function settle() {
  if (newest && drafts.get(newest.box)?.text.trim() === "") removeDraft(newest.box);
  newest = undefined;
}

/**
 * @param {string} place
 * @param {string} text
 */
function addSent(place, text) {
  putBox(element("section", "comment sent", element("header", "", element("strong", ""), element("span", "", "Sent")), element("div", "", text)), place);
}

/** @param {HTMLElement} box */
const focusBox = (box) => box.querySelector("textarea")?.focus();

/**
 * Opens a box for a line, or for a whole file. While that box is empty, a second line makes a
 * range, and the same line closes it.
 * @param {HTMLElement} line
 */
function tap(line) {
  const isLine = line.matches("[data-n]");
  const pending = newest && drafts.get(newest.box);
  if (newest && pending?.text === "") {
    if (newest.line === line) return settle();
    if (isLine && newest.line.matches("[data-n]") && fileOf(newest.line) === fileOf(line)) {
      pending.place = placeOf(newest.line, line);
      putBox(newest.box, pending.place);
      update();
      return focusBox(newest.box);
    }
  }
  settle();
  const place = isLine ? placeOf(line, line) : fileOf(line).id.slice(1) + "::";
  const existing = Array.from(drafts).find(([, draft]) => draft.place === place);
  if (existing) return focusBox(existing[0]);
  newest = { box: addDraft({ place, text: "" }), line };
  if (isLine) /** @type {Element} */ (newest.box.querySelector("header span")).textContent = "Tap another for a range";
  update();
  focusBox(newest.box);
}

/** The drafts that have words, in the order of the page. */
function written() {
  const boxes = /** @type {HTMLElement[]} */ (Array.from(review.querySelectorAll(".comment")));
  return boxes.flatMap((box) => {
    const draft = drafts.get(box);
    return draft?.text.trim() ? [{ box, ...draft }] : [];
  });
}

/** Saves the drafts, and puts the marks on their lines and the bar right. */
function update() {
  for (const line of review.querySelectorAll(".commented")) line.classList.remove("commented");
  for (const { place } of drafts.values()) locate(place).lines.forEach((line) => line.classList.add("commented"));
  const all = written();
  const count = all.length === 1 ? "1 comment" : all.length + " comments";
  advice.textContent = all.length === 0 ? "Tap a line to comment" : "";
  sendButton.textContent = (canPost ? "Send " : "Copy ") + count;
  sendButton.hidden = all.length === 0;
  copyButton.hidden = all.length === 0 || !canPost;
  try {
    if (all.length === 0) localStorage.removeItem(storageKey);
    else localStorage.setItem(storageKey, JSON.stringify(all.map(({ place, text }) => ({ place, text }))));
  } catch {
    // Storage can be forbidden. A reload then loses the drafts.
  }
}

/** Shows what has been sent, and the drafts of an earlier visit that have not been sent since. */
function restore() {
  /** @type {Record<string, string[] | undefined>} */
  const sent = JSON.parse(review.dataset.sent ?? "{}");
  for (const [place, texts] of Object.entries(sent)) texts?.forEach((text) => addSent(place, text));
  /** @type {Draft[]} */
  let saved = [];
  try {
    saved = JSON.parse(localStorage.getItem(storageKey) ?? "[]");
  } catch {
    // There are none where storage is forbidden.
  }
  saved.filter(({ place, text }) => !sent[place]?.includes(text.trim())).forEach(addDraft);
}

/** @param {Outcome} outcome */
function report(outcome) {
  notice.className = outcome.state;
  notice.value = outcome.message;
}

async function copyComments() {
  const pieces = written().map(({ place, text }) => {
    const { file, lines } = locate(place);
    const quoted = lines.slice(0, quotedLines).map((line) => "> " + (line.textContent ?? "").trimEnd());
    if (lines.length > quotedLines) quoted.push("> …");
    return [`${file?.querySelector(".name")?.textContent}, ${describe(lines)}:`, ...quoted, text.trim()].join("\n");
  });
  if (await copy([`My comments on “${document.title}”. Lines that begin with > are quoted from the files.`, ...pieces].join("\n\n"))) {
    report({ state: "sent", message: "Copied. Paste them into the chat." });
  } else {
    report({ state: "refused", message: "This viewer does not let a page copy. Open the file in a browser." });
  }
}

async function sendComments() {
  settle();
  const all = written();
  /** @type {Map<string, string[]>} */
  const answer = new Map();
  for (const { place, text } of all) answer.set(place, [...(answer.get(place) ?? []), text]);
  sendButton.disabled = true;
  const outcome = await post(viewId, answer);
  sendButton.disabled = false;
  if (outcome.state === "closed") {
    canPost = false;
    outcome.message = "This page can send no more comments. Copy them, and paste them into the chat.";
  }
  if (outcome.state === "sent") {
    for (const { box, place, text } of all) {
      if (drafts.get(box)?.text === text) removeDraft(box); // It may have been edited meanwhile.
      addSent(place, text.trim());
    }
  }
  report(outcome);
  update();
}

/**
 * The arrow keys go from line to line, and Enter is a tap.
 * @param {KeyboardEvent} event
 */
function useKeys(event) {
  const from = /** @type {HTMLElement} */ (event.target);
  const isLine = from.matches("[data-n]");
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (isLine && event.key === "Enter") {
    event.preventDefault();
    tap(from);
  } else if (step && (isLine || from.matches(".lines"))) {
    const lines = linesOf(fileOf(from)).filter((line) => !line.closest(".gap"));
    const to = lines[isLine ? lines.indexOf(from) + step : 0];
    if (!to) return;
    event.preventDefault();
    to.tabIndex = -1;
    to.focus();
  }
}

// The list of files

/**
 * Shows the list over the page, so that looking at it does not lose the reader's place.
 * @param {Element} list
 */
function showFiles(list) {
  const sheet = element("dialog", "files", list.cloneNode(true));
  sheet.addEventListener("click", () => sheet.close());
  sheet.addEventListener("close", () => sheet.remove());
  document.body.append(sheet);
  sheet.showModal();
  const current = Array.from(review.children).find((file) => file.getBoundingClientRect().bottom > 1);
  const link = /** @type {HTMLElement | null} */ (sheet.querySelector(`[href="#${current?.id}"]`));
  link?.setAttribute("aria-current", "true");
  link?.focus();
}

const fileList = document.querySelector(".files ol");
const notice = element("output", "");
const advice = element("span", "");
const copyButton = button("choice copy-comments", "Copy", copyComments);
const sendButton = button("submit", "", () => (canPost ? sendComments() : copyComments()));
const filesButton = fileList ? [button("choice show-files", "Files", () => showFiles(fileList))] : [];
notice.addEventListener("click", () => (notice.value = ""));
document.body.append(element("div", "bar", notice, element("div", "", ...filesButton, advice, copyButton, sendButton)));

document.addEventListener("click", (event) => {
  const target = /** @type {Element} */ (event.target);
  const link = /** @type {HTMLAnchorElement | null} */ (target.closest(".files a"));
  if (link) document.querySelector(link.hash)?.setAttribute("open", "");
  const line = /** @type {HTMLElement | null} */ (target.closest("[data-n], .about, .pictures"));
  if (line && getSelection()?.type !== "Range") {
    keepPlace(line, () => tap(line));
    document.activeElement?.closest(".comment")?.scrollIntoView({ block: "nearest" });
  }
});
review.addEventListener("keydown", useKeys);
for (const lines of /** @type {NodeListOf<HTMLElement>} */ (review.querySelectorAll(".lines"))) {
  if (lines.querySelector("[data-n]")) lines.tabIndex = 0;
}
review.querySelectorAll(".gap").forEach(addArrows);
restore();
update();

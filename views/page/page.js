// @ts-check
// A page reads well without this, since some previews of an attached file run no script.
"use strict";

/**
 * What Telegram's apps put on a Mini App's window, or look for there.
 * @typedef {object} Bridge
 * @property {{postEvent(type: string, data: string): void}} [TelegramWebviewProxy]
 * @property {{WebView: {receiveEvent(type: string, data?: ThemeEvent): void}}} [Telegram]
 */
/** @typedef {Record<string, string | undefined>} Theme */
/** @typedef {{theme_params?: Theme}} ThemeEvent */

const bridge = /** @type {Bridge} */ (/** @type {unknown} */ (window));
const telegramWeb = "https://web.telegram.org";
const maxText = Number(document.body.dataset.maxText);
const sendTimeout = 20 * 1000;

/** Takes Telegram's launch parameters out of the address, so that a copied link does not carry the owner's signature. */
function takeLaunch() {
  let launch = location.hash.includes("tgWebApp") ? location.hash.slice(1) : "";
  if (launch) history.replaceState(null, "", location.pathname + location.search);
  try {
    if (launch) sessionStorage.setItem("launch", launch);
    else launch = sessionStorage.getItem("launch") ?? "";
  } catch {
    // Storage can be forbidden. A reload then loses the theme, and an answer is confirmed in the chat.
  }
  return new URLSearchParams(launch);
}

/** @param {Theme} theme */
function applyTheme(theme) {
  const colour = /^#[0-9a-f]{6}$/i;
  const background = theme.bg_color ?? "";
  if (!colour.test(background)) return;
  const root = document.documentElement;
  const channel = (/** @type {number} */ at) => parseInt(background.slice(at, at + 2), 16);
  root.dataset.theme = 0.299 * channel(1) + 0.587 * channel(3) + 0.114 * channel(5) < 128 ? "dark" : "light";
  const names = { bg: "bg", text: "text", link: "link", accent: "button", "on-accent": "button_text" };
  for (const [ours, theirs] of Object.entries(names)) {
    const value = theme[theirs + "_color"] ?? "";
    root.style.setProperty("--" + ours, colour.test(value) ? value : null);
  }
}

/** @param {URLSearchParams} launch */
function joinTelegram(launch) {
  /** @type {(type: string, data?: ThemeEvent) => void} */
  const receiveEvent = (type, data) => {
    if (type === "theme_changed") applyTheme(data?.theme_params ?? {});
  };
  bridge.Telegram = { WebView: { receiveEvent } };
  addEventListener("message", (event) => {
    if (event.origin !== telegramWeb) return;
    const { eventType, eventData } = JSON.parse(event.data);
    receiveEvent(eventType, eventData);
  });
  for (const eventType of ["web_app_ready", "web_app_expand"]) {
    if (bridge.TelegramWebviewProxy) bridge.TelegramWebviewProxy.postEvent(eventType, "{}");
    else if (parent !== window) parent.postMessage(JSON.stringify({ eventType, eventData: {} }), telegramWeb);
  }
  applyTheme(JSON.parse(launch.get("tgWebAppThemeParams") ?? "{}"));
}

/**
 * The clipboard API is missing over plain HTTP, and refused in some web views.
 * @param {string} text
 */
async function copy(text) {
  try {
    await navigator.clipboard.writeText(text);
    return true;
  } catch {
    const fill = (/** @type {ClipboardEvent} */ event) => {
      event.clipboardData?.setData("text/plain", text);
      event.preventDefault();
    };
    document.addEventListener("copy", fill);
    const copied = document.execCommand("copy");
    document.removeEventListener("copy", fill);
    return copied;
  }
}

/**
 * What a block's Copy button copies.
 * @param {Element} block
 */
function textOf(block) {
  // A command pasted with its line end would run at once. A patch needs it.
  if (block.matches(".code")) return (block.querySelector("pre")?.textContent ?? "").replace(/\n$/, "");
  const patch = Array.from(block.querySelectorAll(".lines > p:not(.skip)"), (line) => line.textContent).join("");
  // A diff in Markdown has this sign for a carriage return, which Markdown cannot hold.
  return block.closest("#review") ? patch : patch.replace(/␍\n/g, "\r\n");
}

function addCopyButtons() {
  for (const block of document.querySelectorAll(".code, .diff:not([data-inexact])")) {
    // Not a <button>, which a locked form would disable.
    const button = Object.assign(document.createElement("span"), { className: "copy", textContent: "Copy", tabIndex: 0 });
    button.setAttribute("role", "button");
    button.addEventListener("keydown", (event) => {
      if (event.key !== "Enter" && event.key !== " ") return;
      event.preventDefault();
      button.click();
    });
    button.addEventListener("click", async (event) => {
      event.preventDefault();
      button.textContent = (await copy(textOf(block))) ? "Copied" : "Not copied";
      setTimeout(() => (button.textContent = "Copy"), 1500);
    });
    block.firstElementChild?.append(button);
  }
}

/**
 * Makes a change to the page, and scrolls so that an element stays where it is on the screen.
 * @param {Element} anchor
 * @param {() => void} change
 */
function keepPlace(anchor, change) {
  const top = anchor.getBoundingClientRect().top;
  change();
  scrollBy(0, anchor.getBoundingClientRect().top - top);
}

/** A file's name sticks to the top of the screen, so the file may be folded from far inside it. */
function keepPlaceOnFolding() {
  for (const file of /** @type {NodeListOf<HTMLDetailsElement>} */ (document.querySelectorAll(".diff"))) {
    const name = /** @type {HTMLElement} */ (file.firstElementChild);
    name.addEventListener("click", (event) => {
      if (event.defaultPrevented) return;
      event.preventDefault();
      keepPlace(name, () => (file.open = !file.open));
    });
  }
}

/** @typedef {{state: "sent" | "confirm" | "closed" | "refused", message: string}} Outcome */

/**
 * Sends a form's answer, or a review's comments.
 * @param {string} viewId
 * @param {Map<string, string[]>} answer
 * @returns {Promise<Outcome>}
 */
async function post(viewId, answer) {
  const timeout = new AbortController();
  const timer = setTimeout(() => timeout.abort(), sendTimeout);
  try {
    const response = await fetch("../api/action", {
      method: "POST",
      signal: timeout.signal,
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify({ viewId, answer: Object.fromEntries(answer), initData: launch.get("tgWebAppData") ?? "" }),
    });
    return await response.json();
  } catch {
    if (timeout.signal.aborted) return { state: "refused", message: "Conduit did not answer in time. If this has not arrived in the chat, try again." };
    return { state: "refused", message: "Conduit could not be reached. Try again, or answer in the chat." };
  } finally {
    clearTimeout(timer);
  }
}

/**
 * Makes a text box grow with its text, and say when that is too long. Its maxlength would cut a paste in silence.
 * @param {HTMLTextAreaElement} box
 */
function watchText(box) {
  const warning = Object.assign(document.createElement("span"), { className: "excess" });
  warning.setAttribute("aria-live", "polite");
  const update = () => {
    const excess = Array.from(box.value.trim()).length - maxText;
    warning.textContent = excess > 0 ? `This is ${excess} over the limit of ${maxText} characters. Shorten it, or send it as a message.` : "";
    box.style.height = "auto";
    box.style.height = Math.max(box.scrollHeight + 2, 68) + "px";
  };
  box.before(warning);
  box.addEventListener("input", update);
  update();
}

/**
 * A second tap on the chosen option clears it, as in the chat. So does the space bar.
 * @param {Element} options
 */
function allowClearing(options) {
  let chosen = options.querySelector(":checked");
  for (const radio of /** @type {NodeListOf<HTMLInputElement>} */ (options.querySelectorAll("[type=radio]"))) {
    const toggle = () => {
      radio.checked = radio !== chosen;
      chosen = radio.checked ? radio : null;
    };
    radio.addEventListener("click", toggle);
    // Browsers differ on whether the space bar clicks an option that is chosen already.
    radio.addEventListener("keydown", (event) => event.key === " " && event.preventDefault());
    radio.addEventListener("keyup", (event) => {
      if (event.key !== " ") return;
      event.preventDefault();
      toggle();
    });
  }
}

/** @param {HTMLFormElement} form */
function connectForm(form) {
  // A field's name hides the form's own property of that name, so those are left alone.
  const fields = /** @type {HTMLFieldSetElement} */ (document.querySelector("fieldset"));
  const output = /** @type {HTMLOutputElement} */ (document.querySelector("output"));
  fields.querySelectorAll("textarea").forEach(watchText);
  fields.querySelectorAll(".options").forEach(allowClearing);
  document.addEventListener("submit", async (event) => {
    event.preventDefault();
    /** @type {Map<string, string[]>} */
    const answer = new Map();
    const add = (/** @type {string} */ name, /** @type {string} */ value) => answer.set(name, [...(answer.get(name) ?? []), value]);
    new FormData(form).forEach((value, name) => add(name, String(value)));
    const pressed = /** @type {HTMLButtonElement | null} */ (event.submitter);
    if (pressed?.name) add(pressed.name, pressed.value);

    fields.disabled = true;
    output.className = "fresh";
    output.value = "Sending…";
    const result = await post(fields.dataset.view ?? "", answer);
    output.className = "fresh " + result.state;
    output.value = result.message;
    fields.disabled = result.state === "sent" || result.state === "closed";
    if (result.state !== "sent" && result.state !== "confirm") return;
    for (const choice of fields.querySelectorAll(".choice")) choice.setAttribute("aria-pressed", String(choice === pressed));
  });
}

const launch = takeLaunch();
const form = document.querySelector("form");
const contents = document.querySelector("nav details");
addCopyButtons();
keepPlaceOnFolding();
if (form) connectForm(form);
if (matchMedia("(min-width: 78rem)").matches) contents?.setAttribute("open", "");
if (launch.has("tgWebAppVersion")) joinTelegram(launch);

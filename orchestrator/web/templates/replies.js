// Keeps each draft under its run's id, and sends a decision without leaving the page.
const draftKey = (box) => `draft ${box.dataset.run}`;

function restoreDrafts() {
  for (const box of page.querySelectorAll("textarea[data-run]")) {
    const draft = sessionStorage.getItem(draftKey(box)) ?? "";
    if (box.value !== draft && !box.readOnly) box.value = draft;
  }
}

function tell(card, words) {
  const hint = card.querySelector(".hint");
  hint.style.minHeight = `${hint.offsetHeight}px`;
  hint.classList.add("told");
  hint.textContent = words;
}

// The card keeps its place and its words, so that no other slides under the pointer.
function retire(card, words) {
  card.classList.add("settled");
  for (const button of card.querySelectorAll("button")) button.disabled = true;
  for (const box of card.querySelectorAll("textarea")) box.readOnly = true;
  tell(card, words);
}

async function decide(form, button) {
  const card = form.closest(".decision");
  const body = new URLSearchParams(new FormData(form));
  const headers = { Accept: "application/json" };
  const reply = await fetch(button.formAction, { method: "POST", headers, body });
  if (!reply.ok) return tell(card, `Nothing was done. ${await reply.text()}`);
  const { done } = await reply.json();
  for (const box of form.querySelectorAll("textarea")) sessionStorage.removeItem(draftKey(box));
  retire(card, done);
  card.classList.add("decided");
  const toast = Object.assign(document.getElementById("done"), { textContent: done, hidden: false });
  for (const fading of toast.getAnimations()) fading.currentTime = 0;
}

page.addEventListener("input", ({ target }) => {
  if (target.dataset.run) sessionStorage.setItem(draftKey(target), target.value);
});

// The second click of two may land on a button that has only just come there.
page.addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest("button")) event.preventDefault();
});

page.addEventListener("submit", async (event) => {
  const form = event.target;
  if (!form.closest(".decision")) return;
  event.preventDefault();
  if (form.hasAttribute("aria-busy")) return;
  form.setAttribute("aria-busy", "true");
  await decide(form, event.submitter).catch(() => {
    tell(form.closest(".decision"), "No answer came. Sending this again will not count twice.");
  });
  form.removeAttribute("aria-busy");
});

addEventListener("pageshow", restoreDrafts);

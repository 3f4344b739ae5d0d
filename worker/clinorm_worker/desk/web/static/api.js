// Calls to the desk, and signing in when it asks for that.

import { $ } from "./dom.js";

const PATIENCE = 15_000; // milliseconds

export class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status; // 0 if the desk did not answer
  }
}

async function post(path, body) {
  let response, text;
  try {
    response = await fetch(path, {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify(body),
      signal: AbortSignal.timeout(PATIENCE),
    });
    text = await response.text();
  } catch {
    throw new Refusal(0, "The desk is not answering.");
  }
  if (!response.ok) throw new Refusal(response.status, text);
  return JSON.parse(text);
}

let signingIn = null;

function signIn() {
  const dialog = $("#sign-in");
  const form = dialog.querySelector("form");
  dialog.onclose = () => signingIn && dialog.showModal();
  dialog.showModal();
  return new Promise((resolve) => {
    form.onsubmit = async (event) => {
      event.preventDefault();
      try {
        await post("sign-in", { name: form.coder.value, password: form.password.value });
      } catch (refusal) {
        form.querySelector(".wrong").textContent = refusal.message;
        form.password.select();
        return;
      }
      form.reset();
      form.querySelector(".wrong").textContent = "";
      signingIn = null;
      dialog.close();
      resolve();
    };
  });
}

export async function call(name, body = {}) {
  try {
    return await post(`api/${name}`, body);
  } catch (refusal) {
    if (refusal.status !== 401) throw refusal;
    await (signingIn ??= signIn());
    // Someone else may have signed in, and must not be made the author of what was pending.
    if (name === "decide" || name === "undo") throw new Refusal(401, "You had been signed out. Nothing was saved.");
    return call(name, body);
  }
}

export async function signOut() {
  await post("sign-out", {});
  sessionStorage.clear();
  location.reload();
}

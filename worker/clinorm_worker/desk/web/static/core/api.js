// Calls to the desk, and signing in when it asks for that.

import { $ } from "./dom.js";
import { t } from "./words.js";

const PATIENCE = 15_000; // milliseconds

export class Refusal extends Error {
  /** `cause` names a phrase, and `details` fill its blanks. */
  constructor(status, cause, details = {}) {
    super(t(`refusals.${cause}`, details));
    Object.assign(this, { status, cause, details });
  }

  /** Whether the desk itself has said no. Otherwise it may have done what was asked. */
  get isFinal() {
    return this.cause !== "no_answer";
  }
}

async function post(path, body) {
  let response, answer;
  try {
    response = await fetch(path, {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify(body),
      signal: AbortSignal.timeout(PATIENCE),
    });
    answer = await response.json();
  } catch {
    const misaddressed = [403, 421].includes(response?.status);
    throw new Refusal(response?.status, misaddressed ? "wrong_address" : "no_answer");
  }
  if (!response.ok) throw new Refusal(response.status, answer.refusal ?? "no_answer", answer);
  return answer;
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

const signedIn = () => (signingIn ??= signIn());

/** Asks for something, after signing in if need be. */
export async function call(name, body = {}) {
  try {
    return await post(`api/${name}`, body);
  } catch (refusal) {
    if (refusal.status !== 401) throw refusal;
    await signedIn();
    return call(name, body);
  }
}

/** Changes something. It is not repeated after a sign-in, which may be someone else's. */
export async function change(name, body) {
  try {
    return await post(`api/${name}`, { ...body, author: $("#name").value });
  } catch (refusal) {
    if (refusal.status === 401) await signedIn();
    throw refusal;
  }
}

export async function signOut() {
  await post("sign-out", {});
  sessionStorage.clear();
  location.reload();
}

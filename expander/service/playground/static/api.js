// Requests to the service. It queries the cluster with the credentials sent here, never with its own.

import { getElement } from "./dom.js";

let authorization = "";
const abortControllers = new Map();

export function setCredentials({ username, password, key }) {
  const bytes = new TextEncoder().encode(`${username}:${password}`);
  authorization = key ? `ApiKey ${key.trim()}` : `Basic ${btoa(String.fromCharCode(...bytes))}`;
}

export const isAborted = (error) => error.name === "AbortError";

/** Call an endpoint. This aborts the previous call to it, so a late response never replaces a newer one. */
export async function fetchJson(endpoint, { parameters = {}, body } = {}) {
  abortControllers.get(endpoint)?.abort();
  abortControllers.set(endpoint, new AbortController());
  const response = await fetch(`playground/${endpoint}?${new URLSearchParams(parameters)}`, {
    method: body ? "POST" : "GET",
    headers: { ...(body && { "content-type": "application/json" }), ...(authorization && { authorization }) },
    body: body && JSON.stringify(body),
    signal: abortControllers.get(endpoint).signal,
  }).catch((error) => {
    throw isAborted(error) ? error : new Error("Cannot reach the service. Is `expander serve` still running?");
  });
  if (response.ok) return response.json();
  if (response.status === 401) getElement("sign-in").hidden = false;
  const { error } = await response.json().catch(() => ({}));
  throw new Error(error?.reason ?? `The service returned HTTP ${response.status}.`);
}

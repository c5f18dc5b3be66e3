// Calls to the service. The token travels only in a header, and is forgotten when the tab closes.

const TOKEN_KEY = "freshline.token";
// The service's default suits a program that is answering a user. Here, a full result is worth a wait.
const BUDGET_MS = 20_000;
// The `Date` header lags by a second or two, and the service reads a time that is slightly ahead as now.
const LEAD_MS = 3000;

let clockOffsetMs = 0;

class ApiError extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export const session = {
  get token() {
    return sessionStorage.getItem(TOKEN_KEY);
  },
  begin(token) {
    sessionStorage.setItem(TOKEN_KEY, token);
    dispatchEvent(new Event("sessionchange"));
  },
  /** `cause` is why, unless the user asked for it. */
  end(cause) {
    sessionStorage.removeItem(TOKEN_KEY);
    dispatchEvent(new CustomEvent("sessionchange", { detail: cause }));
  },
};

export const get = (path, query = {}) => call("GET", `${path}?${queryString(query)}`).then(json);
export const post = (path, body) => call("POST", path, body).then(json);
export const remove = (path) => call("DELETE", path).then(json);
export const ask = (route, request) => post(route, { budget_ms: BUDGET_MS, ...request });
export const identify = (token) => call("GET", "tokens/self", undefined, token).then(json);

/** A template for paths that escapes what is put into it. */
export const path = (parts, ...values) => String.raw(parts, ...values.map(encodeURIComponent));

/** An `as_of` that means the present, however wrong this computer's clock is. */
export const serviceNow = () => new Date(Date.now() + clockOffsetMs + LEAD_MS).toISOString();

export async function getFile(path, query) {
  const response = await call("GET", `${path}?${queryString(query)}`);
  const [, name] = response.headers.get("content-disposition").split("filename*=UTF-8''");
  return new File([await response.blob()], decodeURIComponent(name), { type: "application/octet-stream" });
}

/** Empty values are left out. A list repeats its name, and an empty list is one empty value. */
export function queryString(fields) {
  const pairs = Object.entries(fields)
    .filter(([, value]) => (value ?? "") !== "")
    .flatMap(([name, value]) => [value.length === 0 ? "" : value].flat().map((each) => [name, each]));
  return new URLSearchParams(pairs);
}

async function call(method, path, body, token = session.token) {
  const headers = { Authorization: `Bearer ${token}`, "Content-Type": "application/json" };
  const response = await fetch(`v1/${path}`, { method, headers, body: JSON.stringify(body), cache: "no-store" }).catch(
    () => Promise.reject(new ApiError(0, "The service cannot be reached.")),
  );
  clockOffsetMs = Date.parse(response.headers.get("date")) - Date.now() || 0;
  if (response.ok) return response;
  const problem = await response.json().catch(() => null);
  const error = new ApiError(response.status, problem?.detail ?? `The service answered ${response.status}.`);
  if (response.status === 401 && token === session.token) session.end(error.message);
  throw error;
}

const json = (response) => (response.status === 204 ? null : response.json());

// Calls to the service. The token travels only in a header, and is forgotten when the tab closes.

const TOKEN_KEY = "freshline.token";

export class ApiError extends Error {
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
  end() {
    sessionStorage.removeItem(TOKEN_KEY);
    dispatchEvent(new Event("sessionchange"));
  },
};

export const get = (path, query = {}) => call("GET", `${path}?${queryString(query)}`);
export const post = (path, body) => call("POST", path, body);
export const identify = (token) => call("GET", "tokens/self", undefined, token);

export function queryString(fields) {
  return new URLSearchParams(Object.entries(fields).filter(([, value]) => (value ?? "") !== ""));
}

async function call(method, path, body, token = session.token) {
  const headers = { Authorization: `Bearer ${token}`, "Content-Type": "application/json" };
  const response = await fetch(`v1/${path}`, { method, headers, body: JSON.stringify(body), cache: "no-store" }).catch(
    () => Promise.reject(new ApiError(0, "The service cannot be reached.")),
  );
  const content = await response.json().catch(() => null);
  if (response.ok) return content;
  if (response.status === 401 && token === session.token) session.end();
  throw new ApiError(response.status, content?.detail ?? `The service answered ${response.status}.`);
}

// What the token in use may do. The service decides; this only keeps a view from offering what it would refuse.

import { get, serviceNow } from "./api.js";

export class Caller {
  constructor(info) {
    Object.assign(this, info);
  }

  can(role) {
    return this.roles.some((held) => held === role || held === "admin" || (held === "delegate" && role === "reader"));
  }

  /** For what spans a tenant, such as its answers and its tokens. */
  canEverywhere(role) {
    return this.can(role) && this.sources === null;
  }

  /** The token's name, or the person whom an identity provider vouches for. */
  get who() {
    return this.name ?? this.id.match(/#(.*)/s)?.[1];
  }

  get isRoot() {
    return this.id === "root";
  }

  /** An auditor who is no reader may only look back, if only to this very moment. */
  asOf(moment) {
    return moment ?? (this.can("reader") ? undefined : serviceNow());
  }

  /** The sources that it can search, with their fields. */
  async catalogue(principals) {
    return this.can("reader") ? (await get("sources", { principals })).sources : [];
  }
}

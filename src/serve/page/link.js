// The link to the service. A browser opens at most six connections to it, so tabs share one:
// a tab that has a stream relays it, and closes it on hearing from an older tab.

// The service sends the time after 3 s of quiet.
const RECONNECT_AFTER_MS = 5000;
const STALE_AFTER_MS = 8000;
const RETRY_MS = 1500;

const LOST = { headline: "Not connected", advice: "Reconnecting…" };
const LOCKED = {
  headline: "A token is needed",
  advice: "It is in the address that the service printed, or in its --token-file.",
  needsToken: true,
};

// Relative to the page, so that a reverse proxy can put it anywhere.
const beside = (name) => `${location.origin}${location.pathname.replace(/\/?$/, "/")}${name}`;
const ask = (name, ms) => fetch(beside(name), { signal: AbortSignal.timeout(ms) }).catch(() => null);

class Link {
  view = null;
  /** Why the view cannot be believed. */
  trouble = null;
  heardAt = Date.now();
  /** The host's clock less this device's. */
  skew = 0;

  #draw;
  #stream = null;
  #nextTryAt = 0;
  #openedAt = Date.now() + Math.random();
  #tabs = new BroadcastChannel(beside("events"));

  constructor(draw) {
    this.#draw = () => draw(this);
  }

  start() {
    this.#tabs.onmessage = ({ data: { openedAt, ...news } }) => {
      if (openedAt < this.#openedAt) this.#hangUp();
      if (!this.#stream) this.#hear(news);
    };
    setInterval(() => this.#tick(), 1000);
    document.addEventListener("visibilitychange", () => this.#tick());
    // A page that is kept for the Back button would keep its connection.
    addEventListener("pagehide", () => this.#hangUp());
    this.connect();
  }

  /** EventSource gives up after an HTTP error and cannot see a dead link, so we retry ourselves. */
  connect() {
    this.#hangUp();
    this.#nextTryAt = Date.now() + RECONNECT_AFTER_MS;
    const stream = (this.#stream = new EventSource(beside("events")));
    let view = null;
    let skew = 0;
    const relay = () => {
      this.#hear({ view, skew });
      this.#tabs.postMessage({ openedAt: this.#openedAt, view, skew });
    };
    stream.addEventListener("time", ({ data }) => {
      skew = Date.parse(JSON.parse(data)) - Date.now();
      if (view) relay();
    });
    stream.onmessage = ({ data }) => {
      view = JSON.parse(data);
      relay();
    };
    stream.addEventListener("failure", ({ data }) => {
      this.#hangUp();
      this.#fail({ headline: "The status is unknown", advice: `The service says: ${JSON.parse(data)}` });
    });
    stream.onerror = async () => {
      this.#hangUp();
      const { heardAt } = this;
      const health = await ask("healthz", RETRY_MS);
      if (heardAt === this.heardAt) this.#fail(health?.status === 401 ? LOCKED : LOST);
    };
  }

  #hangUp() {
    this.#stream?.close();
    this.#stream = null;
  }

  #hear(news) {
    Object.assign(this, news, { trouble: null, heardAt: Date.now() });
    this.#nextTryAt = Date.now() + RECONNECT_AFTER_MS;
    this.#draw();
  }

  #fail(trouble) {
    this.trouble = trouble;
    this.#nextTryAt = Date.now() + RETRY_MS;
    this.#draw();
  }

  #tick() {
    if (Date.now() - this.heardAt >= STALE_AFTER_MS) this.trouble ??= LOST;
    if (Date.now() >= this.#nextTryAt) this.connect();
    if (this.trouble || !document.hidden) this.#draw();
  }
}

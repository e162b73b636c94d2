// A watcher sees each call and assertion of one run of a test, and varies one argument.
const { types } = require("node:util");
const { Stopped } = require("./bounds.cjs");
const {
  decode,
  describe,
  describeError,
  encode,
  fields,
  isObject,
  isPlain,
  isRecord,
  literal,
  steady,
} = require("./describe.cjs");

const MAX_SEEN = 80;
const MAX_SEEN_VARIED = 12; // later ones are seldom about the varied call
const MAX_VISITS = 8; // of one place in a test, as in a loop
const MAX_ARGUMENTS = 60;

const isBuiltIn = (target) =>
  /^function [\w$]+\(\) \{ \[native code\]/.test(Function.prototype.toString.call(target));

class Watcher {
  seen = [];
  varied = "";
  lines = new Set();
  stopped = "";
  printed = "";
  assertions = 0;
  awaited = []; // what assertions were given to wait for
  check = () => {};
  onProgress = () => {};
  #arguments = [];
  #useful = 0; // how many of those were passed before changed code last ran
  #hits = 0;
  #fresh = new Set();
  #path = [];
  #visits = new Map();
  #texts = new Map();
  #unfinished = [];

  // `change` is a call, an argument's place and its new value.
  constructor({ sites, lines, scope, plan }, change) {
    Object.assign(this, { sites, counters: lines, scope, change, plan });
  }

  get arguments() {
    return this.#arguments
      .slice(0, this.plan.everywhere ? undefined : this.#useful)
      .slice(0, MAX_ARGUMENTS);
  }

  hit(number) {
    this.#useful = this.#arguments.length;
    if (this.varied || !this.change) this.#fresh.add(number);
    if (this.stopped) throw new Stopped(this.stopped);
    if (++this.#hits % 16 === 0) this.check();
  }

  stop(why) {
    throw new Stopped((this.stopped ||= why));
  }

  print(text) {
    this.printed = (this.printed + text).slice(0, 1e5);
    return true;
  }

  // The input was given up, so the call that it was in has no other result.
  abandon() {
    this.stopped ||= "does not finish";
    const last = this.#unfinished.at(-1);
    if (last) this.#failed(...last, new Stopped(this.stopped));
  }

  crashed(error) {
    this.#failed("uncaught", "what is thrown later", error);
    this.hasCrashed = true;
    this.onProgress();
  }

  call(number, target, self, args, invoke) {
    const site = this.sites[number];
    const key = this.#key(number);
    const [variedKey, place, value] = this.change ?? [];
    const isVaried = key === variedKey && place < args.length;
    if (isVaried) args[place] = decode(value, args[place], this.scope);
    const given = site.given.length === args.length ? site.given : [];
    const shown = (each, n) =>
      !given[n] || isPlain(each) || (isVaried && n === place)
        ? literal(each)
        : this.#word(given[n].text);
    const callee = this.#word(site.callee);
    const text = steady(`${callee}(${args.map(shown).join(", ")})`);
    this.#texts.set(number, text);
    if (isVaried) this.varied = text;
    if (
      this.plan.inputs === null &&
      key &&
      typeof target === "function" &&
      !(self && isBuiltIn(target))
    ) {
      const passed = args.map((each, n) => [key, callee, n, encode(each)]);
      this.#arguments.push(...passed.filter((each) => each[3] !== null));
    }
    const held = args.map((each, n) => [given[n]?.name || `argument ${n + 1}`, each]);
    if (site.owner) held.push([site.owner, self]);
    return this.#attempt(key, text, () => invoke(args), held);
  }

  async wait(number, value) {
    const place = [this.#key(number), this.#word(this.sites[number].text)];
    return this.#settle(place, value);
  }

  // Pairs of a site and its value.
  see(pairs) {
    const waits = [];
    for (let index = 0; index + 1 < pairs.length; index += 2) {
      const { text, raising } = this.sites[pairs[index]];
      const key = this.#key(pairs[index]);
      let value = pairs[index + 1];
      let words = this.#word(text);
      if (raising && typeof value === "function") {
        try {
          value = this.#attempt(key, (words = `(${words})()`), value);
        } catch {
          continue;
        }
      } else if (text.length > 1 || typeof text[0] !== "number") {
        this.record(key, words, value);
      }
      if (types.isPromise(value))
        waits.push(
          this.#settle([key && `${key} settled`, `await ${words}`], value).catch(() => {}),
        );
    }
    this.assertions++;
    this.awaited.push(...waits);
    this.onProgress();
    return waits.length ? Promise.all(waits).then(() => {}) : undefined;
  }

  record(key, call, value, held = []) {
    if (!this.#wants(key)) return;
    const state = {};
    for (const [name, each] of held.filter(([, each]) => isObject(each))) {
      const data =
        Array.isArray(each) || types.isMap(each) || types.isSet(each) || types.isTypedArray(each)
          ? undefined
          : fields(each);
      if (!data || (isRecord(each) && data.every(([, part]) => typeof part !== "function")))
        state[name] = describe(each);
      else
        for (const [field, part] of data.slice(0, 12))
          if (typeof part !== "function") state[`${name}.${field}`] = describe(part);
    }
    // NaN is how arithmetic and parsing fail in this language.
    this.#add({ key, call, outcome: describe(value), is_error: Object.is(value, NaN), state });
  }

  // The lines that ran since the last observation are that observation's path.
  takeLines() {
    if (!this.#fresh.size) return;
    this.#path = [...new Set([...this.#fresh].flatMap((number) => this.counters[number]))];
    for (const line of this.#path) this.lines.add(line);
    this.#fresh.clear();
  }

  #attempt(key, text, work, held) {
    const place = [key, text];
    this.#unfinished.push(place);
    try {
      const result = work();
      this.record(key, text, result, held);
      return result;
    } catch (error) {
      this.#failed(key, text, error);
      throw error;
    } finally {
      this.#unfinished = this.#unfinished.filter((each) => each !== place);
    }
  }

  async #settle(place, value) {
    this.#unfinished.push(place);
    try {
      const result = await value;
      this.record(...place, result);
      return result;
    } catch (error) {
      this.#failed(...place, error);
      throw error;
    } finally {
      this.#unfinished = this.#unfinished.filter((each) => each !== place);
    }
  }

  #failed(key, call, error) {
    if (!this.#wants(key)) return;
    this.#add({
      key,
      call,
      outcome: error instanceof Stopped ? error.message : describeError(error),
      is_error: true,
    });
  }

  #wants(key) {
    const most = this.change ? MAX_SEEN_VARIED : MAX_SEEN;
    return (
      key &&
      this.plan.inputs !== null &&
      (this.varied || !this.change) &&
      (key === "output" || this.seen.length < most)
    );
  }

  #add(observation) {
    this.takeLines();
    this.seen.push({ ...observation, path: this.#path });
  }

  #key(number) {
    const visits = (this.#visits.get(number) ?? 0) + 1;
    this.#visits.set(number, visits);
    return visits <= MAX_VISITS ? `${number}#${visits}` : "";
  }

  // An expression, with the values that its calls were last given.
  #word(wording) {
    const unmade = ({ callee, given }) =>
      `${this.#word(callee)}(${given.map((each) => this.#word(each.text)).join(", ")})`;
    return wording
      .map((part) =>
        typeof part === "string" ? part : (this.#texts.get(part) ?? unmade(this.sites[part])),
      )
      .join("");
  }
}

module.exports = { Watcher };

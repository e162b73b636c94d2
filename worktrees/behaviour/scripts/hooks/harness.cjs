// The runner finds, names and starts each test. The harness then runs its body once for each input.
const { performance } = require("node:perf_hooks");
const bounds = require("./bounds.cjs");
const { Watcher } = require("./watcher.cjs");

const PATIENCE_MS = 2000; // for a test that waits
const MAX_STOPS = 8; // in one file. After those, a test is left at its first stopped input.
const { setTimeout, clearTimeout, setImmediate } = bounds;
const { parse, stringify } = JSON;
const idle = () => performance.eventLoopUtilization().idle;
const flat = (name) => name.replace(/::| > /g, " ");
let queue = Promise.resolve(); // concurrent tests take turns

const isTape = (context) =>
  typeof context?.end === "function" && typeof context.plan === "function";
const isNode = (context) => typeof context?.diagnostic === "function";

function titleOf(scope, self, [context], parent) {
  if (isTape(context)) return parent ? `${parent} ${context.name}` : context.name;
  if (isNode(context)) return context.fullName ?? context.name;
  if (self?.test?.titlePath) return self.test.titlePath().join(" ");
  const task = (typeof context === "function" && context.task) || scope.__vitest_worker__?.current;
  if (!task) return scope[Symbol.for("$$jest-matchers-object")]?.state.currentTestName ?? "";
  const titles = [task.name];
  for (let { suite } = task; suite?.name && !suite.filepath; { suite } = suite)
    titles.unshift(suite.name);
  return titles.join(" ");
}

function seededRandom(seed) {
  let state = seed * 7919;
  return () => (state = (Math.imul(state, 1664525) + 1013904223) >>> 0) / 2 ** 32;
}

// One run of one test, with its hooks.
class Run {
  subtests = [];
  #cleanups = [];
  #planned = 0;
  #ended = false;

  constructor(watcher, self, args) {
    this.watcher = watcher;
    // mocha's `this`, on which a test may not set a time limit again.
    this.self = self?.test?.titlePath ? Object.assign(Object.create(self), { timeout() {} }) : self;
    this.context = args[0];
    this.args = isTape(args[0]) || isNode(args[0]) ? [this.#standIn(args[0])] : args;
  }

  #standIn(real) {
    const end = () => {
      this.#ended = true;
      this.watcher.onProgress();
    };
    const later = (cleanup) => this.#cleanups.push(cleanup);
    const own = {
      end,
      teardown: later,
      after: later,
      plan: (count) => (this.#planned = count),
      test: async (...args) => this.subtests.push(args),
    };
    if (isTape(real)) {
      const unbound = Object.getPrototypeOf(real);
      return Object.assign(Object.create(real), unbound, own, {
        _assert: () => this.watcher.see([]),
      });
    }
    later(() => real.mock.reset());
    return new Proxy(real, {
      get: (_, name) =>
        own[name] ?? (typeof real[name] === "function" ? real[name].bind(real) : real[name]),
    });
  }

  async all(before, body, after) {
    const hookArgs = isNode(this.context) || typeof this.context === "function" ? this.args : [];
    try {
      for (const hook of before) this.#cleanups.push(await this.#step(hook, hookArgs));
      await this.#step(body, this.args, isTape(this.context));
    } catch {} // The watcher has what matters of it.
    this.watcher.takeLines();
    this.watcher.record("output", "what is printed", this.watcher.printed);
    const { seen, lines, varied, stopped } = this.watcher;
    const found = { varied, seen: [...seen], lines: [...lines], stopped: Boolean(stopped) };
    Object.assign(this.watcher, { stopped: "", hasCrashed: false });
    for (const hook of [
      ...this.#cleanups.filter((each) => typeof each === "function").reverse(),
      ...after,
    ]) {
      await this.#step(hook, hookArgs, false, after.includes(hook)).catch(() => {});
    }
    return found;
  }

  // A function is over when its promise settles, or it calls `done`, or it ends as tape's tests do.
  #step(body, args, endsItself = false, mayCallBack = true) {
    const { watcher } = this;
    let timer;
    const over = new Promise((resolve, reject) => {
      const callsBack = mayCallBack && body.length > args.length;
      const finish = (value) => Promise.all(watcher.awaited).then(() => resolve(value));
      const hasEnded = () =>
        this.#ended ||
        this.subtests.length ||
        (this.#planned && watcher.assertions >= this.#planned);
      watcher.onProgress = () =>
        watcher.hasCrashed ? reject() : endsItself && hasEnded() && finish();
      timer = setTimeout(() => reject(watcher.abandon()), PATIENCE_MS).ref();
      const result = bounds.limited(() =>
        body.apply(this.self, callsBack ? [...args, () => finish()] : args),
      );
      if (typeof result?.then === "function") result.then(callsBack ? undefined : finish, reject);
      else if (!callsBack && !endsItself) finish(result);
      watcher.onProgress();
    });
    return over.finally(() => clearTimeout(timer));
  }
}

class Harness {
  #hooks = [{ before: [], after: [] }]; // of each enclosing group, outermost first
  #counts = new Map();
  #parent = "";
  #stops = 0;

  constructor(setting) {
    const { file, plan } = (this.setting = setting);
    const inputs = plan.inputs ?? plan.tests.map((test) => [test, "null"]);
    this.inputs = new Map();
    for (const [test, change] of inputs.filter(([test]) => test.startsWith(`${file}::`))) {
      const title = flat(test.slice(file.length + 2));
      if (!this.inputs.has(title)) this.inputs.set(title, []);
      this.inputs.get(title).push([test, change]);
    }
  }

  group(body) {
    const outer = this.#hooks;
    const harness = this;
    const wrapper = function (...args) {
      const previous = harness.#hooks;
      harness.#hooks = [...outer, { before: [], after: [] }];
      const restore = () => void (harness.#hooks = previous);
      const result = body.apply(this, args);
      return typeof result?.then === "function" ? result.finally(restore) : restore();
    };
    return Object.defineProperty(wrapper, "length", { value: body.length });
  }

  // It runs with each input, so the runner gets nothing to do.
  hook(when, body) {
    if (typeof body !== "function") return body;
    this.#hooks.at(-1)[when].push(body);
    return () => {};
  }

  test(body) {
    const [harness, groups, parent] = [this, this.#hooks, this.#parent];
    const wrapper = async function (...args) {
      const [context] = args;
      if (this?.test?.titlePath) this.timeout(0);
      const title = flat(titleOf(harness.setting.scope, this, args, parent));
      const turn = queue.then(() => harness.#serve(title, groups, body, this, args));
      queue = turn.catch(() => {});
      for (const subtest of await turn) {
        const started = context.test(...subtest);
        if (isNode(context)) await started;
      }
      if (isTape(context)) context.end();
    };
    // vitest reads which fixtures a test wants from its text.
    return Object.assign(wrapper, { toString: () => body.toString() });
  }

  // Returns the subtests that the test declares as it is written.
  async #serve(title, groups, body, self, args) {
    const { plan, send, hasTime } = this.setting;
    const count = (this.#counts.get(title) ?? 0) + 1;
    this.#counts.set(title, count);
    const inputs = this.inputs.get(count > 1 ? `${title} [${count}]` : title) ?? [];
    const attempt = async (test, change, seed) => {
      const run = new Run(new Watcher(this.setting, parse(change)), self, args);
      return { run, ...(await this.#run(run, groups, body, { test, change }, seed)) };
    };
    let subtests;
    this.#parent = title;
    for (let repeat = 0; repeat < plan.repeats; repeat++) {
      for (const [test, change] of inputs) {
        if (!hasTime()) break;
        const { run, seconds, found } = await attempt(test, change, plan.seed + repeat);
        if (change === "null") subtests ??= run.subtests;
        if (plan.inputs !== null) send({ test, change, ...found });
        else if (!found.stopped)
          send({ test, lines: found.lines, arguments: run.watcher.arguments, seconds });
        if (found.stopped && plan.repeats === 1 && ++this.#stops >= MAX_STOPS) break;
      }
    }
    const mayHaveSubtests = isTape(args[0]) || isNode(args[0]);
    if (
      !subtests &&
      mayHaveSubtests &&
      [...this.inputs.keys()].some((each) => each.startsWith(`${title} `))
    ) {
      subtests = (await attempt("", "null", plan.seed)).run.subtests;
    }
    this.#parent = "";
    return subtests ?? [];
  }

  async #run(run, groups, body, input, seed) {
    const { Math: math } = this.setting.scope;
    const { random } = math;
    const start = bounds.processorTime() + idle();
    // It needs a call and a line to count as an input that reached the change.
    const ifKilled = {
      ...input,
      varied: "a call that does not finish",
      lines: ["killed"],
      stopped: true,
    };
    math.random = seededRandom(seed);
    run.watcher.check = bounds.begin(run.watcher, stringify(ifKilled));
    const before = groups.flatMap((each) => each.before);
    const found = await run.all(before, body, groups.flatMap((each) => each.after).reverse());
    bounds.end();
    math.random = random;
    const seconds = (bounds.processorTime() + idle() - start) / 1000;
    await new Promise((resolve) => setImmediate(resolve)); // what the input left to do is done unwatched
    return { found, seconds };
  }
}

module.exports = { Harness };

// Bounds the time, the memory and the effects of one input, so that it cannot spoil the next.
// What holds hostile code is the sandbox.
const fs = require("node:fs");
const path = require("node:path");
const { Buffer } = require("node:buffer");
const { performance } = require("node:perf_hooks");

const HUNG_MS = 1000; // of processor time
const BLOCKED_MS = 5000; // on the clock, for code that has no counters
const MORE_MEMORY = 512 * 2 ** 20;
const WRITES =
  /^(writeFile|appendFile|rm|rmdir|unlink|mkdir|mkdtemp|truncate|chmod|createWriteStream)(Sync)?$/;
const WRITES_SECOND = /^(rename|copyFile|cp|link|symlink)(Sync)?$/;
const { env, cpuUsage, memoryUsage } = process;
// Taken before a test can fake them.
const { setTimeout, clearTimeout, setImmediate, clearImmediate } = globalThis;
const clock = performance.now.bind(performance);

class Stopped extends Error {}

function processorTime() {
  const { user, system } = cpuUsage();
  return (user + system) / 1000;
}

// The input that is running. An empty `running` lets everything through.
const bounds = {
  Stopped,
  processorTime,
  setTimeout,
  clearTimeout,
  setImmediate,
  running: undefined,
};
module.exports = bounds;

function intercept(owner, name, instead) {
  const real = owner[name];
  const wrapper = function (...args) {
    return (bounds.running && instead(...args)) || real.apply(this, args);
  };
  owner[name] = Object.defineProperties(wrapper, Object.getOwnPropertyDescriptors(real));
}

function refuse(why) {
  return () => bounds.running.stop(why);
}

// These go in at once, since a module may take its own reference to one as it loads.
if (!env.MERGEWRIGHT_SCRATCH) {
  const made = fs.mkdtempSync(path.join(require("node:os").tmpdir(), "varied-"));
  env.TMPDIR = env.MERGEWRIGHT_SCRATCH = made;
  process.on("exit", () => fs.rmSync(made, { recursive: true, force: true }));
}
const scratch = `${env.MERGEWRIGHT_SCRATCH}/`;
function writing(file) {
  if (typeof file === "number" || file?.fd !== undefined || file === "/dev/null") return;
  if (!path.resolve(`${file?.pathname ?? file}`).startsWith(scratch))
    bounds.running.stop("writes a file");
}
for (const owner of [fs, fs.promises]) {
  for (const name of Object.keys(owner)) {
    if (WRITES.test(name)) intercept(owner, name, writing);
    if (WRITES_SECOND.test(name)) intercept(owner, name, (_, target) => writing(target));
    if (/^rename/.test(name)) intercept(owner, name, writing);
    if (/^open(Sync)?$/.test(name))
      intercept(owner, name, (file, flags) => opens(flags) && writing(file));
  }
}
const opens = (flags) =>
  typeof flags === "number" ? flags & 3 : typeof flags === "string" && /[wa+]/.test(flags);
const outside = refuse("reaches for a process or the network");
const children = require("node:child_process");
for (const name of ["spawnSync", "execSync", "execFileSync"]) intercept(children, name, outside);
intercept(children.ChildProcess.prototype, "spawn", outside);
intercept(require("node:net").Socket.prototype, "connect", outside);
intercept(require("node:net").Server.prototype, "listen", outside);

// A second thread ends the process if an input gets past every other bound.
const shared = new SharedArrayBuffer(1 << 16);
const state = new Int32Array(shared, 0, 2);
const guarded = new WeakSet();
let timers = [];

// Called as a test file loads, by when the runner has put in its own stand-ins.
bounds.guard = (scope, out) => {
  if (!guarded.has(process)) {
    const { Worker } = require("node:worker_threads");
    const options = { workerData: { shared, out }, execArgv: [], env: {} };
    new Worker(path.join(__dirname, "watchdog.cjs"), options).unref();
    const init = (_id, type, _by, timer) =>
      bounds.running && /^(Timeout|Immediate)$/.test(type) && timers.push(timer);
    require("node:async_hooks").createHook({ init }).enable();
    const { emit } = process;
    process.emit = function (event, ...args) {
      if (event !== "uncaughtException" && event !== "unhandledRejection")
        return emit.call(this, event, ...args);
      if (event === "uncaughtException") bounds.running?.crashed(args[0]);
      return true;
    };
    for (const name of ["kill", "chdir", "abort"]) intercept(process, name, outside);
    intercept(
      process.stdout,
      "write",
      (text) => typeof text === "string" && bounds.running.print(text),
    );
  }
  for (const each of [process, scope.process]) {
    if (!guarded.has(each)) intercept(each, "exit", refuse("exits"));
    guarded.add(each);
  }
  if (guarded.has(scope.console)) return;
  guarded.add(scope.console);
  const { format } = require("node:util");
  for (const name of ["log", "info"])
    intercept(scope.console, name, (...args) => bounds.running.print(`${format(...args)}\n`));
  for (const name of ["warn", "error", "debug"]) intercept(scope.console, name, () => true);
};

// `ifKilled` is the record that the watchdog leaves. Returns a check for the counters to call.
bounds.begin = (watcher, ifKilled) => {
  Atomics.store(state, 1, Buffer.from(shared, 8).write(`${ifKilled}\n`));
  Atomics.add(state, 0, 1);
  bounds.running = watcher;
  const [started, held] = [processorTime(), memoryUsage.rss()];
  let due = clock() + 10;
  return () => {
    if (clock() < due) return;
    // One wording for both, since chance decides which of them a growing loop meets first.
    const isOver = memoryUsage.rss() - held > MORE_MEMORY || processorTime() - started > HUNG_MS;
    if (isOver) watcher.stop("does not finish");
    due = clock() + 10;
  };
};

// A timer that an input left would fire in another, or keep the runner from ending.
bounds.end = () => {
  bounds.running = undefined;
  Atomics.store(state, 1, 0);
  for (const timer of timers) (timer.refresh ? clearTimeout : clearImmediate)(timer);
  timers = [];
};

// Stops even a loop or a regular expression that no counter sees, up to the first `await`.
let script, context;
bounds.limited = (work) => {
  const vm = require("node:vm");
  script ??= new vm.Script("work()");
  context ??= vm.createContext({});
  context.work = work;
  try {
    return script.runInContext(context, { timeout: BLOCKED_MS, displayErrors: false });
  } catch (error) {
    if (error?.code === "ERR_SCRIPT_EXECUTION_TIMEOUT") bounds.running.abandon();
    throw error;
  }
};

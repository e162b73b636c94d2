// Runs in a thread, and ends the process if one input keeps it busy or fills its memory.
const { writeSync } = require("node:fs");
const { shared, out } = require("node:worker_threads").workerData;

const BUSY_SECONDS = 8; // of processor time, and more than any bound that the process survives
const MORE_MEMORY = 2 ** 30;
const state = new Int32Array(shared, 0, 2);
let first = {};

setInterval(() => {
  const [input, length] = [Atomics.load(state, 0), Atomics.load(state, 1)];
  const now = { input, seconds: process.cpuUsage().user / 1e6, memory: process.memoryUsage.rss() };
  if (!length || input !== first.input) first = now;
  if (now.seconds - first.seconds > BUSY_SECONDS || now.memory - first.memory > MORE_MEMORY) {
    writeSync(out, Buffer.from(shared, 8, length));
    process.kill(process.pid, "SIGKILL");
  }
}, 100);

// A vitest reporter. It reads tasks, the one shape of result that every version has.
const stream = globalThis.mergewrightStream;
const running = new Map();

const errorsOf = (task) => (task.result?.errors ?? []).map((e) => e.stack ?? e.message).join("\n");

function record(task, file, titles) {
  const state = task.result?.state ?? task.mode;
  if (task.tasks) {
    if (task.result?.errors?.length) stream.case(file, titles, "error", errorsOf(task));
    for (const inner of task.tasks) record(inner, file, [...titles, inner.name]);
  } else if (state === "fail") {
    stream.case(file, titles, "failed", errorsOf(task));
  } else if (state === "pass") {
    stream.case(file, titles, task.fails ? "skipped" : "passed");
  } else if (state === "skip" || state === "todo") {
    stream.case(file, titles, "skipped");
  } else {
    stream.send({ problem: "vitest left tests without a result." });
  }
}

export default class {
  onInit({ config: { sequence } }) {
    sequence.sequencer = class extends sequence.sequencer {
      sort(specifications) {
        return super.sort(stream.keep(specifications, (one) => one.moduleId ?? one[1]));
      }
    };
  }

  // By file: a worker that is stuck has not yet sent word of its last tests.
  onTestModuleQueued({ moduleId }) {
    running.set(moduleId, [moduleId]);
    stream.running(...running.values());
  }

  onTestModuleEnd({ moduleId }) {
    running.delete(moduleId);
    stream.running(...running.values());
  }

  onTestRunEnd(modules, errors) {
    this.onFinished(modules.map((module) => module.task), errors);
  }

  onFinished(files = [], errors = []) {
    if (this.finished) return;
    this.finished = true;
    for (const file of files) record(file, file.filepath, []);
    if (errors.length) {
      stream.send({ problem: `vitest met an error outside any test: ${errors[0].message}` });
    }
    stream.end();
  }
}

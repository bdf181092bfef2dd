// The Vitest reporter of `condensate verify`.
import { told, write } from "./rows.cjs";

export default class {
  // Up to Vitest 3.
  onFinished(files = [], errors = []) {
    if (this.hasReported) return;
    this.hasReported = true;
    for (const file of files) report(file.filepath, file, []);
    if (errors.length) write("failed", "", [], told(errors[0]));
    write("ended");
  }

  onTestRunEnd(modules, errors) {
    this.onFinished(modules.map((module) => module.task), errors);
  }
}

function report(file, task, titles) {
  const { state, errors = [] } = task.result ?? {};
  if (!task.tasks) {
    const isSkipped = task.mode === "skip" || task.mode === "todo" || state === "skip";
    if (state === "pass") write("passed", file, titles);
    else if (state === "fail") write("failed", file, titles, told(errors[0]));
    else write(isSkipped ? "skipped" : "cut short", file, titles);
    return;
  }
  for (const inner of task.tasks) report(file, inner, [...titles, inner.name]);
  if (errors.length) write(task.tasks.length || titles.length ? "failed" : "unloaded", file, titles, told(errors[0]));
  else if (!titles.length && !task.tasks.length && state !== "pass" && state !== "skip") write("cut short", file);
}

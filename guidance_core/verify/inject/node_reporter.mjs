// The `node --test` reporter of `condensate verify`.
import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { told, write } from "./rows.cjs";

export default async function* (events) {
  const files = new Map();
  for await (const { type, data } of events) {
    if (type === "test:stderr") yield data.message;
    if (!data?.file) continue;
    const file = data.file.startsWith("file:") ? fileURLToPath(data.file) : data.file;
    if (!files.has(file)) files.set(file, { titles: [], queued: 0, ended: 0, errors: "" });
    const state = files.get(file);
    // Node reports a file as a test only if it has none, or has failed outside them.
    const isFile = data.nesting === 0 && (file === data.name || file.endsWith(`/${data.name}`));
    const titles = [...state.titles.slice(0, data.nesting), data.name];
    if (type === "test:stderr" && state.errors.length < 4000) state.errors += data.message;
    if (type === "test:enqueue" && !isFile) state.queued++;
    if (type === "test:start") state.titles = titles;
    if (type !== "test:pass" && type !== "test:fail") continue;
    const error = type === "test:fail" && (data.details?.error ?? "failed");
    if (error) yield `not ok ${data.name}: ${error.message}\n`;
    if (isFile) {
      endFile(file, state, error);
      continue;
    }
    state.ended++;
    // Its subtests have results of their own.
    const hasFailed = error && error.failureType !== "subtestsFailed";
    if (data.details?.type === "suite" && !hasFailed) continue;
    if (data.skip || data.todo) write("skipped", file, titles);
    else if (hasFailed) write("failed", file, titles, told(error.cause ?? error));
    else write("passed", file, titles);
  }
  for (const [file, state] of files) if (state.ended < state.queued) write("cut short", file);
  write("ended");
}

function endFile(file, state, error) {
  const start = state.errors.search(/^\w*Error\b/m);
  if (error && start >= 0) {
    write(state.ended ? "failed" : "unloaded", file, [], told(state.errors.slice(start)));
  } else if (/\bnode:test\b/.test(readFileSync(file, "utf8")) && (error || !state.ended)) {
    write("cut short", file);
  } else {
    write(error ? "failed" : "passed", file, ["(the file)"], told(state.errors));
  }
}

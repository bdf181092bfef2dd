// The `node --test` reporter of `condensate verify`: one JSON line for each test.
import { appendFileSync } from "node:fs";

const report = `${process.env.CONDENSATE_VERIFY_REPORTS}/${process.pid}.jsonl`;

export default async function* (events) {
  const groups = new Map();
  const rows = [];
  for await (const { type, data } of events) {
    if (type === "test:stderr") yield data.message;
    if (!data?.file) continue;
    const file = data.file.startsWith("file:") ? decodeURIComponent(new URL(data.file).pathname) : data.file;
    const names = [...(groups.get(file) ?? []).slice(0, data.nesting), data.name];
    if (type === "test:start") groups.set(file, names);
    if (type !== "test:pass" && type !== "test:fail") continue;
    const failed = type === "test:fail";
    if (failed) yield `not ok ${data.name}: ${data.details?.error?.message}\n`;
    // Node reports a file as a test only if it has none, or has failed outside them.
    if (data.nesting === 0 && (file === data.name || file.endsWith(`/${data.name}`))) {
      rows.push([file, failed ? "" : "(the file)", failed ? "unloaded" : "passed"]);
    } else if (data.details?.type !== "suite" || (failed && data.details.error?.failureType !== "subtestsFailed")) {
      rows.push([file, names.join(" > "), data.skip || data.todo ? "skipped" : failed ? "failed" : "passed"]);
    }
  }
  appendFileSync(report, rows.map((row) => `${JSON.stringify(row)}\n`).join(""));
}

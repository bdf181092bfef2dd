// What the JavaScript reporters of `condensate verify` share: one JSON line for each event.
const { appendFileSync, readFileSync } = require("fs");

const report = process.env.CONDENSATE_VERIFY_ROWS;
const choice = JSON.parse(readFileSync(`${process.env.CONDENSATE_VERIFY_REPORTS}/choice.json`, "utf8"));
const isListing = report.endsWith("-list.jsonl");
const cut = (text) => String(text ?? "").slice(0, 4000);

exports.lists = choice.lists;
exports.isWanted = (file) => !choice.wanted || choice.wanted.some(([wanted]) => wanted === file);

exports.write = (event, file = "", titles = [], more = {}) => {
  // The wanted files run in a start of their own.
  if (isListing && file && exports.isWanted(file)) return;
  if (isListing && event === "skipped") event = "unseen";
  const name = cut(titles.filter((title) => title !== "").map(String).join(" > "));
  appendFileSync(report, `${JSON.stringify({ event, file, name, ...more })}\n`);
};

// A long message would push the stack's frames past the cut.
const frames = (stack) => String(stack ?? "").split("\n").filter((line) => /^\s+at /.test(line)).join("\n");

exports.told = (error) => {
  if (typeof error !== "object" || !error) return { message: cut(error), trace: cut(frames(error)) };
  const kind = cut(error.name);
  return { kind, message: cut(`${kind || "Error"}: ${error.message}`), trace: cut(frames(error.stack)) };
};

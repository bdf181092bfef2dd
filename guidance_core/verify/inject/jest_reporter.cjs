// The Jest reporter of `condensate verify`.
const { told, write } = require("./rows.cjs");

module.exports = class {
  onTestStart({ path }) {
    write("started", path);
  }

  onTestResult(_, { testFilePath: file, testResults: tests, testExecError, failureMessage }) {
    write("paused", file);
    for (const { ancestorTitles, title, status, failureMessages } of tests) {
      const event = status === "passed" || status === "failed" ? status : "skipped";
      write(event, file, [...ancestorTitles, title], event === "failed" ? told(failureMessages.join("\n")) : {});
    }
    if (!testExecError) return;
    const said = String(failureMessage || testExecError.message).replace(/^.*Test suite failed to run.*\n/, "");
    write(tests.length ? "failed" : "unloaded", file, [], told(said));
    // A worker that dies takes its file's results with it.
    if (/Jest worker encountered|jest worker process .* was terminated/.test(said)) write("cut short", file);
  }

  onRunComplete(_, { numTotalTestSuites, testResults }) {
    if (testResults.length >= numTotalTestSuites) write("ended");
  }
};

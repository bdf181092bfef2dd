// The Mocha reporter of `condensate verify`. It also takes out the tests that are not wanted.
const { isWanted, lists, told, write } = require("./rows.cjs");

const choose = (suite) => {
  if (lists) for (const test of suite.tests) if (!isWanted(test.file)) write("unseen", test.file, test.titlePath());
  suite.tests = suite.tests.filter((test) => isWanted(test.file));
  suite.suites.forEach(choose);
  suite.bail(false);
};

module.exports = function (runner) {
  const ended = new Set();
  const end = (event, test, error) => {
    write(event, test.file, test.titlePath(), error ? told(error) : {});
    ended.add(test);
  };
  choose(runner.suite);
  runner.on("pass", (test) => end("passed", test));
  runner.on("pending", (test) => end("skipped", test));
  runner.on("fail", (failed, error) => {
    console.log(`not ok ${failed.title}: ${error?.message}`);
    if (failed.type === "test" && !ended.has(failed)) return end("failed", failed, error);
    write("failed", failed.file, failed.titlePath(), told(error));
    // A hook that fails ends its suite.
    failed.parent?.eachTest((test) => ended.has(test) || write("cut short", test.file));
  });
  runner.on("end", () => write("ended"));
};

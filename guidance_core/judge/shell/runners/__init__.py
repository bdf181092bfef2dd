"""One record for each family of test runners. docs/architecture.md says how to add one."""

from guidance_core.judge.shell.runners import go, javascript, others, python, rust
from guidance_core.judge.shell.runners.record import Runner

# Where the patterns of two runners match one line, the first has it.
RUNNERS = {
    record.name: record
    for module in (python, javascript, go, rust, others)
    for record in vars(module).values()
    if isinstance(record, Runner)
}

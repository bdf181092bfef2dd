"""Become the agent. This is what tmux runs, so that neither it nor a shell reads the arguments."""

import fcntl
import json
import os
import signal
import sys
from pathlib import Path


def main(launch_file: Path) -> None:
    # A successful exec releases the lock, which is how the starter learns of it.
    with launch_file.with_suffix(".lock").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        launch = json.loads(launch_file.read_bytes())
        launch_file.unlink()
        # Python ignores these, and the agent would inherit that.
        for number in (signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(number, signal.SIG_DFL)
        argv = launch["argv"]
        try:
            os.chdir(launch["cwd"])
            os.execvpe(argv[0], argv, launch["env"] | {"TERM": os.environ["TERM"]})
        except (OSError, ValueError) as error:
            report = launch_file.with_suffix(".error")
            report.touch(mode=0o600)
            report.write_text(getattr(error, "strerror", None) or str(error))
            sys.exit(127)


if __name__ == "__main__":
    main(Path(sys.argv[1]))

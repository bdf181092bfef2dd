import time


def until(look, describe=lambda: "", seconds=60):
    """The first true value that `look` returns."""
    deadline = time.monotonic() + seconds
    while not (found := look()):
        assert time.monotonic() < deadline, f"It did not happen in {seconds} s. {describe()}"
        time.sleep(0.05)
    return found

"""Time each console page on a thousand ledger rows and on a million, through real servers.

python -m benchmarks.console                    # SQLite
python -m benchmarks.console --urls SMALL LARGE  # two empty PostgreSQL databases
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import median
from urllib.request import HTTPCookieProcessor, OpenerDirector, ProxyHandler, build_opener

CONDENSATE = Path(sys.executable).with_name("condensate")
LOADS = 9
LEDGER = "ledger_app/intervention/"
SESSIONS = "profiles_app/session/"
OLD_DAY = datetime.now(UTC).date() - timedelta(days=10)
OLD_RANGE = f"since={OLD_DAY - timedelta(days=6)}&until={OLD_DAY}"
PAGES = {
    "Overview": "",
    "Pending changes": "profiles_app/pendingchange/",
    "Sessions": SESSIONS,
    "Sessions, filtered": f"{SESSIONS}?proof=unproven&engine=claude",
    "Sessions, a search with no match": f"{SESSIONS}?q=absent",
    "Sessions, a profile with no match": f"{SESSIONS}?profile=explore",
    "Sessions, a large project": f"{SESSIONS}?project=billing",
    "Sessions, a large project, no match": f"{SESSIONS}?project=billing&branch=absent",
    "Sessions, a search for an old project": f"{SESSIONS}?q=retired",
    "Sessions, a non-ASCII search with no match": f"{SESSIONS}?q=%C3%89chec",
    "Sessions, ended without proof": f"{SESSIONS}?proof=ended&active=week&project=storefront",
    "Sessions, an old range of dates": f"{SESSIONS}?{OLD_RANGE}",
    "One session": f"{SESSIONS}50/change/",
    "Ledger": LEDGER,
    "Ledger, an old page": f"{LEDGER}?before=500",
    "Ledger, one filter": f"{LEDGER}?signal=claim_check",
    "Ledger, last 7 days": f"{LEDGER}?time=week",
    "Ledger, marked wrong": f"{LEDGER}?marked=wrong&engine=claude",
    "Ledger, a search with no match": f"{LEDGER}?q=absent",
    "Ledger, a non-ASCII search with no match": f"{LEDGER}?q=%C3%89chec",
    "Ledger, a large project": f"{LEDGER}?project=billing",
    "Ledger, an old project": f"{LEDGER}?project=retired",
    "Ledger, an old range of dates": f"{LEDGER}?{OLD_RANGE}",
    "Ledger, two filters with no common row": f"{LEDGER}?caller=team-1&reason=hold-out",
    "One ledger row": f"{LEDGER}500/change/",
    "Effect": "profiles_app/effect/",
    "Profiles": "profiles_app/profile/",
    "One profile": "profiles_app/profile/bugfix/change/",
    "Callers": "profiles_app/caller/",
    "One caller": "profiles_app/caller/2/change/",
    "Operators": "auth/user/",
}
# What "Include the older rows" costs. These read everything, and so are loaded once.
ON_REQUEST = {
    "Overview, over everything": "?all=1",
    "Sessions, a search of everything": f"{SESSIONS}?q=absent&all=1",
    "Ledger, a search of everything": f"{LEDGER}?q=absent&all=1",
    "Effect, over everything": "profiles_app/effect/?all=1",
}


@dataclass(frozen=True)
class Console:
    url: str
    browser: OpenerDirector

    def milliseconds(self, page: str) -> float:
        address = f"{self.url}/admin/{page}"
        start = time.perf_counter()
        with self.browser.open(address) as answer:
            answer.read()
        if answer.url != address:
            sys.exit(f"{address} led to {answer.url}.")
        return 1000 * (time.perf_counter() - start)


@contextmanager
def console(rows: int, database_url: str) -> Iterator[Console]:
    """A server on a scratch home with this many rows, and an operator who is signed in."""
    with tempfile.TemporaryDirectory() as home:
        env = {"PATH": os.environ["PATH"], "HOME": home, "CONDENSATE_HOME": home}
        env |= {"DATABASE_URL": database_url} if database_url else {}
        fill = [sys.executable, "-m", "benchmarks.console_data", str(rows)]
        subprocess.run(fill, env=env, check=True)
        serve = [str(CONDENSATE), "serve", "--port", "0"]
        with subprocess.Popen(serve, env=env, stdout=subprocess.DEVNULL) as server:
            try:
                url_file = Path(home, "url")
                while not url_file.exists():
                    if server.poll() is not None:
                        sys.exit("The server did not start.")
                    time.sleep(0.05)
                login = [str(CONDENSATE), "login"]
                link = subprocess.run(login, env=env, capture_output=True, text=True, check=True)
                browser = build_opener(HTTPCookieProcessor(), ProxyHandler({}))
                browser.open(link.stdout.split()[-1]).close()
                yield Console(url_file.read_text().strip(), browser)
            finally:
                server.terminate()


def report(small: Console, large: Console, pages: dict[str, str], loads: int) -> None:
    for name, page in pages.items():
        # In turn, so that other work on the machine slows both alike.
        pairs = [(small.milliseconds(page), large.milliseconds(page)) for _ in range(loads)]
        few, many = map(median, zip(*pairs, strict=True))
        print(f"| {name} | {few:.0f} | {many:.0f} | {many / few:.1f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description="Time each console page beside a million rows.")
    parser.add_argument("--urls", nargs=2, default=["", ""], help="two empty databases to fill")
    small_url, large_url = parser.parse_args().urls
    with console(1000, small_url) as small, console(1_000_000, large_url) as large:
        print("| Page | 1,000 rows, ms | 1,000,000 rows, ms | Ratio |\n|---|---|---|---|")
        # A server on PostgreSQL counts as shared, and a shared one has no Threads page.
        threads = {} if large_url else {"Threads": "host_app/thread/"}
        report(small, large, PAGES | threads, LOADS)
        report(small, large, ON_REQUEST, 1)


if __name__ == "__main__":
    main()

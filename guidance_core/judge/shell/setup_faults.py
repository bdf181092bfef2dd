"""Tell a failure of the set-up, such as a missing package or a refused login, from the code's."""

import re

_MISSING_MODULE = re.compile(
    r"No module named '?([\w-]+)(?:'|$)"
    r"|Cannot find (?:module|package) ['\"](@\w[\w.-]*/[\w.-]+|\w[\w.-]*)['\"]"
    r"|Failed to resolve import \"(@\w[\w.-]*/[\w.-]+|\w[\w.-]*)\""
    r"|cannot load such file -- ([\w-]+)"
)
_MISSING_OR_REFUSED = re.compile(
    r"missing go\.sum entry|no required module provides package|updates to go\.mod needed"
    r"|no matching package named|could not find gem|command not found|^\S*sh: .*: not found$"
    r"|executable file not found|executable doesn't exist|error while loading shared libraries"
    r"|connection refused|econnrefused|could not connect to server|couldn't connect to server"
    r"|cannot connect to the docker daemon|could not resolve host|getaddrinfo (enotfound|eai_again)"
    r"|name or service not known|temporary failure in name resolution"
    r"|401:? \(?(client error: )?unauthorized|(http|error:|status code) 401\b|code e401|eneedauth"
    r"|expiredtoken|(token|credentials?|sso session)\b.{0,60}\b(has|have|is|are) expired"
    r"|unable to locate credentials|nocredentialserror|invalidclienttokenid|bad credentials"
    r"|password authentication failed|access denied for user|permission denied \(publickey"
    r"|you must be logged in|(auth|sso|az|docker|npm) login\b"
)
_HINTS = (
    "module", "package", "resol", "load", "go.", "gem", "not found", "executable", "connect",
    "econn", "addrinfo", "not known", "401", "auth", "expired", "credential", "token", "denied",
    "logged in", " login",
)  # fmt: skip
# A test that expected something else has found a fault, whatever else the output says.
_ASSERTION = re.compile(
    r"(E +)?(assert |AssertionError|expect\(|Expected:|assertion .*failed)|Error Trace:"
    r"|\S+_test\.go:\d+: .*\b(want|expected|got)\b"
)
_QUOTED_SOURCE = re.compile(r">? *\d+ \||> |(raise|throw|return|if|except|#|//) ")


def is_setup_fault(lines: list[str], folder: str) -> bool:
    text = "\n".join(lines)
    lowered = text.lower()
    hints = [hint for hint in _HINTS if hint in lowered]
    suspects = [
        line
        for line in lines
        if any(hint in line.lower() for hint in hints) and not _QUOTED_SOURCE.match(line)
    ]
    modules = {m[m.lastindex or 0] for line in suspects if (m := _MISSING_MODULE.search(line))}
    is_wanting = any(
        not _is_own(name, f"{folder}/\n{text}") for name in sorted(modules)[:8]
    ) or any(_MISSING_OR_REFUSED.search(line.lower()) for line in suspects)
    return is_wanting and not any(map(_ASSERTION.match, lines))


def _is_own(module: str, text: str) -> bool:
    """A module is the project's if a folder or a test file bears its name."""
    signs = (f"/{module}/", f"\n{module}/", f"test_{module}.py", f"{module}.test.")
    is_installed = f"node_modules/{module}/" in text or f"site-packages/{module}/" in text
    return module in ("src", "app", "lib", "tests") or (
        not is_installed and any(sign in text for sign in signs)
    )

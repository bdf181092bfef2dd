# Sourced by the scripts beside it, with $root set, and $pins naming the packages that they need.
# Makes .venv match the pins, if it does not.
stamp=$({ echo "$root"; cat "$root/$pins" "$root/pyproject.toml" "$root/bin/_setup.py"; } | cksum)
stamp_file=$root/.venv/.installed-$pins
if [ ! -x "$root/.venv/bin/python" ] || [ "$(cat "$stamp_file" 2>/dev/null)" != "$stamp" ]; then
    found=
    for python in python3 python python3.14 python3.13 python3.12 python3.11; do
        if "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
            found=$python
            break
        fi
    done
    if [ -z "$found" ]; then
        echo "Condensate needs Python 3.11 or later, and none is on PATH." >&2
        exit 1
    fi
    # Stdout and stdin belong to the command that the user asked for.
    "$found" "$root/bin/_setup.py" "$pins" >&2 </dev/null
    echo "$stamp" >"$stamp_file"
fi

"""Programs that are no checks, by leading words."""

from guidance_core.judge.shell.tables import names

# Reads, file handling and housekeeping: never a run.
NOT_RUNS = names(
    """cat sed head tail grep egrep fgrep rg ag ack ls cd pushd popd wc find fd echo printf pwd tree
    awk gawk cut sort uniq tr nl tac rev paste join comm column fold fmt less more bat diff cmp file
    stat du df which whereis type basename dirname realpath readlink date whoami id hostname uname
    printenv env command jq yq xxd od hexdump strings base64 md5 md5sum shasum sha1sum sha256sum seq
    test [ [[ true false : read export local declare readonly unset set shopt source . alias trap
    exit return break continue shift wait sleep time ulimit umask ps pgrep lsof ss netstat free
    nproc uptime kill pkill killall jobs disown git gh glab hg svn jj mkdir rmdir touch mktemp chmod
    chown ln cp mv rm unlink tee patch apply_patch applypatch truncate rsync install dd tar zip
    unzip gzip gunzip zcat open pbcopy clear man history expr let xargs exec sd yes sync deactivate
    hash iconv str_replace_editor sw_vers getconf nm objdump ldd otool readelf zgrep zless
    bzcat xzcat shuf sponge uuidgen tput tty groups locale cksum sha512sum expand pstree xattr cloc
    tokei search_dir search_file find_file"""
) | names(
    """go env, go list, go doc, docker ps, docker images, docker logs, docker inspect,
    docker compose ps, docker compose logs, kubectl get, kubectl describe, kubectl logs, npm root,
    npm prefix, npm view, npm ls, npm list, mise tasks, mise ls, mise which, conda activate,
    nvm use, journalctl, brew --prefix""",
    ",",
)

# With no redirect and no option that edits, they cannot have changed a file.
READERS = names(
    """cat, sed, head, tail, grep, rg, ls, cd, wc, find, echo, pwd, sleep, git status, git diff,
    git log, git show""",
    ",",
)

SETUP = names(
    """pip, pipx, uv, poetry, pipenv, pdm, conda, mamba, micromamba, venv, virtualenv, ensurepip,
    pyenv, setup.py install, setup.py develop, coverage, apt, apt-get, apk, dnf, yum, pacman, brew,
    nvm, corepack, playwright install, go get, go mod, go install, go version, go clean, go work,
    go generate, golangci-lint, rustup, cargo install, cargo add, cargo update, cargo fetch,
    cargo clean, cargo tree, cargo metadata, cargo new, cargo init, dotnet restore, dotnet add,
    dotnet new, dotnet tool, dotnet clean, gem, bundle, composer require, cmake, meson setup,
    configure, swift package, mix deps.get, pre-commit, docker pull, ruff clean, ruff rule,
    ruff version, ruff config, ruff linter, ruff help, vitest list,
    docker compose down, docker stop, docker rm""",
    ",",
)

# With one of these a check or a program only describes itself.
INFO_OPTIONS = names(
    """--version -version --help -help --collect-only --co --listTests --list-tests --list -list
    --fixtures --markers --showConfig --print-config --init --dry-run --show-only"""
)
# Options that mean that to these programs alone.
OWN_INFO_OPTIONS = {
    program: names(words)
    for programs, words in {
        "cc c++ gcc g++ clang clang++": "-E -M -MM -dumpversion -dumpmachine",
        "cargo go jest vitest": "-h",
        "ctest": "-N",
        "eslint": "--env-info",
        "gradle": "-m",
        "just": "--show --summary",
        "make": "-n -p -q -v",
        "ninja": "-n -t",
        "nox": "-l --list-sessions",
        "pytest": "-h --setup-plan --setup-only --fixtures-per-test",
        "rake": "-T --tasks",
        "ruff": "-h --show-settings --show-files",
        "rustc": "-vV --print --explain",
        "tox": "-a -l --listenvs --showconfig",
        "tsc": "--listFilesOnly",
        "xcodebuild": "-showBuildSettings -showdestinations -showsdks",
    }.items()
    for program in programs.split()
}

# To these, `-v` alone asks for the version. Beside other arguments it may mean "verbose".
VERSION_BY_LONE_V = names("cc c++ gcc g++ clang clang++ eslint tsc")

ENDLESS = names(
    """manage.py runserver, http.server, flask run, uvicorn, gunicorn, hypercorn, daphne, granian,
    fastapi dev, fastapi run, streamlit run, jupyter lab, jupyter notebook, mkdocs serve, ptw,
    sphinx-autobuild, vite, next dev, next start, nuxt dev, astro dev, ng serve, webpack serve,
    webpack-dev-server, react-scripts start, nodemon, serve, http-server, live-server, tsx watch,
    vitest watch, wrangler dev, expo start, storybook dev, air, cargo watch, dotnet watch,
    rails server, rails s, puma, jekyll serve, hugo server, artisan serve, php -S, mix phx.server,
    redis-server, ngrok, watchexec, entr, kubectl port-forward""",
    ",",
)
# Programs that never end when given -f or --follow.
FOLLOWERS = names("tail, journalctl, docker logs, docker compose logs, kubectl logs", ",")

DATABASE_CLIENTS = names("psql mysql mariadb sqlite3 duckdb mongosh mongo redis-cli")
# Tools that run none of the project's code, and their commands that may.
OUTSIDE_TOOLS = DATABASE_CLIENTS | names(
    """aws gcloud gsutil bq az kubectl docker doctl flyctl fly heroku vercel netlify op vault
    systemctl launchctl service ping dig nslookup host traceroute nc openssl gpg ssh ssh-add
    ssh-keygen scp pg_isready pg_dump createdb dropdb tmux screen top htop sysctl ip ifconfig
    defaults security xdg-open code bc ffprobe identify"""
)
START_OWN_CODE = names(
    """aws lambda invoke, gcloud functions call, docker compose, docker start, docker restart,
    kubectl run, heroku run, vercel build, vercel dev, netlify build, netlify dev, op run""",
    ",",
)

# Reads that show the result of checks which ran elsewhere.
CI_REPORTS = names("gh pr checks, gh run watch, gh run view, gh run list, glab ci", ",")

STRESS_TOOLS = names("stress, stress-ng, sysbench, fio, memtester, wrk, siege, afl-fuzz", ",")
# Searches that are heavy from the root folder.
TREE_WALKERS = names("find, du, rg, fd, ag, grep, tree", ",")
# Their options whose value is the next word, and so neither a pattern nor a folder to search.
SEARCH_VALUE_OPTIONS = names(
    """-e -f -g -m -t -A -B -C -T --regexp --glob --type --include --exclude --exclude-dir
    --max-count --context"""
)
TIMERS = names("hyperfine, timeit, perf stat", ",")

# These fail without a word, so a non-zero status may be theirs. Other housekeeping names itself.
FAIL_SILENTLY = names(
    """grep, egrep, fgrep, rg, ag, test, [, diff, cmp, which, command, type, pgrep, pkill, lsof,
    false, jq, gh, git commit, git grep, git push, git pull, git merge, git rebase, wait""",
    ",",
)

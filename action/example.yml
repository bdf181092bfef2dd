name: Verify
on:
  pull_request:
    types: [opened, synchronize, reopened, labeled, unlabeled]
permissions:
  contents: read
jobs:
  verify:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - run: pip install -e . pytest
      - uses: OWNER/condensate@COMMIT
        with:
          command: python -m pytest
          refactor: ${{ contains(github.event.pull_request.labels.*.name, 'refactor') }}

name: Tests

on: [push, pull_request]

permissions:
  contents: read

jobs:
  tests:
    strategy:
      fail-fast: false
      matrix:
        system: [ubuntu-latest, windows-latest, macos-latest]
        python: ["3.11", "3.13"]
    runs-on: ${{ matrix.system }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - run: python -m pip install -e ".[test]"
      - run: python -m pytest
      - run: python -m pytest tests/training
      - run: python -m minitfm train

  suites:
    strategy:
      fail-fast: false
      matrix:
        suite: [usual, full]
    runs-on: ubuntu-latest
    container: python:3.12-bookworm # as root, .ci/run installs Chromium, g++ and Wine by itself
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v6
      - uses: mamba-org/setup-micromamba@v2
      - run: git config --global safe.directory '*'
      - run: .ci/run ${{ matrix.suite }}

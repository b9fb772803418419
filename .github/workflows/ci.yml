name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  ci:
    runs-on: ubuntu-latest
    # .ci/run installs Debian's Chromium and PostgreSQL as root.
    container: node:26-bookworm
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - run: git config --global --add safe.directory "$PWD"
      # Ethereum's state tests are not in this repository. Set STATE_TESTS to a file of them to run those too.
      - run: .ci/run
        env:
          STATE_TESTS: ""

name: CI

on:
  push:
  pull_request:

permissions:
  contents: read

concurrency:
  group: ci-${{ github.ref }}
  cancel-in-progress: true

jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v5
        # The upgrade tests build earlier releases from the history.
        with:
          fetch-depth: 0
      # Any Node from 20.19 on will do: `npm ci` brings Node 24 with it.
      - run: .ci/run

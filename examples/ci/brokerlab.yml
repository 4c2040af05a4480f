# Copy this to .github/workflows/brokerlab.yml. It fails when a broker behaves otherwise than your baseline
# says, so a pull request that raises a version below shows what the upgrade would change.
#
# Make the baseline once, with the versions that you run today, and commit it:
#
#   brokerlab compare --nats 2.15.3 --rabbitmq 4.2.5 --out out
#   brokerlab baseline out/report.json brokerlab/baseline.json
#
# Changes that you have reviewed go into brokerlab/accept.yaml.
name: Broker behaviour

on:
  pull_request:
    paths:
      - brokerlab/**
      - .github/workflows/brokerlab.yml
  workflow_dispatch:

permissions:
  contents: read

env:
  NATS: 2.15.3
  RABBITMQ: 4.2.5
  # Pin the tag or commit that made the baseline: another may have edited the catalogue.
  BROKERLAB: github.com/brokerlab/brokerlab/cmd/brokerlab@latest

jobs:
  compare:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3]
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-go@v6
        with:
          go-version: stable
          cache: false
      - run: go install "$BROKERLAB"
      - name: Run this shard
        env:
          SHARD: ${{ matrix.shard }}/${{ strategy.job-total }}
        # Exits 1 and 3 are for merge to judge, with the baseline and the accepted changes at hand.
        run: |
          code=0
          brokerlab compare --launcher docker --nats "$NATS" --rabbitmq "$RABBITMQ" --shard "$SHARD" --out out || code=$?
          case $code in 0 | 1 | 3) ;; *) exit "$code" ;; esac
      - uses: actions/upload-artifact@v4
        with:
          name: shard-${{ matrix.shard }}
          path: out/report.json
          if-no-files-found: error
          overwrite: true

  merge:
    needs: compare
    # A job that is skipped counts as passed, so this one runs even when a shard failed, and names it.
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-go@v6
        with:
          go-version: stable
          cache: false
      - run: go install "$BROKERLAB"
      - uses: actions/download-artifact@v4
        with:
          pattern: shard-*
          path: shards
      - name: Compare with the baseline
        run: |
          review=(--baseline brokerlab/baseline.json)
          if [ -f brokerlab/accept.yaml ]; then review+=(--accept brokerlab/accept.yaml); fi
          brokerlab merge shards/* "${review[@]}" --out out
      - name: Show the summary
        if: ${{ !cancelled() && hashFiles('out/summary.md') != '' }}
        run: cat out/summary.md >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: report
          path: out
          overwrite: true

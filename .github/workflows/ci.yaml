name: CI

on:
  push:
    branches: [main]
  pull_request:
  schedule:
    - cron: "17 4 * * 1" # libraries and conda packages change without us

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    runs-on: ubuntu-latest
    container: debian:12 # its tools are the versions that envs/ pins
    timeout-minutes: 45
    env:
      LANG: C.UTF-8
    steps:
      - name: Install what a bare Debian lacks
        run: |
          apt-get update
          apt-get install --yes ca-certificates git make procps python3-venv
          git config --system --add safe.directory "$GITHUB_WORKSPACE"
      - uses: actions/checkout@v4
      - run: make test

  conda-demo:
    name: Demo under --use-conda, ${{ matrix.engine }} engine
    runs-on: ubuntu-latest
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        engine: [tools, fast]
    defaults:
      run:
        shell: bash -el {0} # a login shell, which activates conda
    steps:
      - uses: actions/checkout@v4
      - uses: conda-incubator/setup-miniconda@v3
        with:
          miniforge-version: latest
          python-version: "3.14"
          conda-remove-defaults: true
          channel-priority: strict
      - run: pip install 'snakemake>=9.27,<10'
      - name: Run the demo, which fails unless each planted fault is found
        run: snakemake --use-conda --cores all --show-failed-logs --config engine=${{ matrix.engine }}

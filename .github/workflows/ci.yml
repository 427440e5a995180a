name: CI
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read
jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        # The oldest that is supported, and the current LTS.
        node: [20, 26]
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: ${{ matrix.node }}
          cache: npm
      # With it, `npm test` gets the servers and tools that it runs from conda-forge.
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - name: Let tests make network namespaces, which Ubuntu forbids by default
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: npm test
  image:
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: docker build -f deploy/Dockerfile -t cloister .
      - run: docker run --rm --read-only --user 4321:4321 --network none cloister --version

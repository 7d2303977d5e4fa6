name: Engines

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  # The tests that read the public collections are left out, because the project may not redistribute those.
  elasticsearch:
    name: Elasticsearch ${{ matrix.version }}
    runs-on: ubuntu-latest
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        version: ["8.19.4", "9.1.4"]
    services:
      elasticsearch:
        image: elasticsearch:${{ matrix.version }}
        env:
          discovery.type: single-node
          xpack.security.enabled: "false"
          cluster.routing.allocation.disk.threshold_enabled: "false"
          ES_JAVA_OPTS: -Xms1g -Xmx1g
        ports: ["9200:9200"]
        options: >-
          --health-cmd "curl --fail --silent http://localhost:9200/_cluster/health"
          --health-interval 5s
          --health-retries 60
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version-file: .python-version
          cache: pip
          cache-dependency-path: constraints.txt
      - uses: actions/setup-node@v5
        with:
          node-version: 26
      - run: make test ARGS="-m 'engine and not data'"
        env:
          EXPANDER_TEST_URL: http://localhost:9200
          EXPANDER_TEST_BROWSER: /usr/bin/google-chrome

  opensearch:
    name: OpenSearch ${{ matrix.version }}
    runs-on: ubuntu-latest
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        version: ["2.19", "3.5"]
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version-file: .python-version
          cache: pip
          cache-dependency-path: constraints.txt
      - uses: actions/setup-node@v5
        with:
          node-version: 26
      - run: make check test ARGS="-m 'not data'"
        env:
          EXPANDER_TEST_VERSION: ${{ matrix.version }}
          EXPANDER_TEST_BROWSER: /usr/bin/google-chrome

name: Test

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  test:
    name: ${{ matrix.name }}, Python ${{ matrix.python }}
    runs-on: ${{ matrix.os }}
    container: ${{ matrix.container }}
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        include:
          - { name: Linux, os: ubuntu-24.04, python: "3.11" }
          - { name: Linux on arm64, os: ubuntu-24.04-arm, python: "3.13" }
          - { name: Container, os: ubuntu-24.04, python: "3.12", container: "python:3.12-bookworm" }
          - { name: Windows, os: windows-2025, python: "3.11" }
          - { name: Windows, os: windows-2025, python: "3.13" }
          - { name: macOS, os: macos-15, python: "3.13" }
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - if: ${{ !matrix.container }}
        uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - run: python -m pip install --quiet --editable '.[dev]'
      - name: Confinement
        run: python -m pytest -q -rs tests/runner
      - name: Everything else
        if: ${{ !cancelled() }}
        run: python -m pytest -q -n auto --ignore tests/runner

  check:
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: python -m pip install --quiet --editable '.[dev]'
      - run: ruff check . && ruff format --check .
      - run: mypy --platform linux
      - run: mypy --platform win32 --exclude runner/linux/
      - run: mypy --platform darwin --exclude runner/linux/
      - run: lint-imports

  install:
    name: Install from the release ZIP, in ${{ matrix.shell }}
    runs-on: windows-2025
    timeout-minutes: 15
    strategy:
      fail-fast: false
      matrix:
        shell: [cmd, powershell]
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.13"
      - run: python -m zipfile -e "$(scripts/release)" dist && mv dist/axiom-*/ release
      - if: matrix.shell == 'cmd'
        shell: cmd
        working-directory: release
        run: .\install --version
      - if: matrix.shell == 'powershell'
        shell: powershell
        working-directory: release
        run: .\install --version
      - run: PATH=~/.local/bin:$PATH python -c "import subprocess; subprocess.run(['axiom', '-v'], check=True)"

# Each target installs what it needs first, and says so. PG_CONFIG=... chooses the PostgreSQL.

# These reach the scripts through the environment as typed: neither make nor a shell expands them.
override CSV := $(value CSV)
override PYTEST_ARGS := $(value PYTEST_ARGS)
override BENCH_ARGS := $(value BENCH_ARGS)
export CSV PYTEST_ARGS BENCH_ARGS
MAKEOVERRIDES =

.NOTPARALLEL:
.PHONY: help demo all install test test-engine test-pgrx test-server lint bench bench-engine bench-sql \
	fuzz deb dist setup

help: ## this list
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "make %-13s %s\n", $$1, $$2 }' Makefile

demo: ## try csvfdw in a throwaway server; CSV=path-or-glob opens your own files
	@scripts/demo

all: ## a release build for the server that PG_CONFIG names
	@scripts/install --build-only

install: ## install a release build into the server that PG_CONFIG names
	@scripts/install

test: test-engine test-pgrx test-server ## all the tests

test-engine: ## the engine's tests, which need no server
	@scripts/test engine

test-pgrx: ## the tests that run inside a backend
	@scripts/test pgrx

test-server: ## the black-box tests; PYTEST_ARGS goes to pytest
	@scripts/test server

lint: ## formatting, clippy, shellcheck, ruff and mypy
	@scripts/lint

bench: bench-engine bench-sql ## both benchmarks

bench-engine: ## criterion, on the engine's stages
	@scripts/bench engine

bench-sql: ## queries beside other engines; BENCH_ARGS takes a pattern and flags (benches/README.md)
	@scripts/bench sql

fuzz: ## fuzz the scanner and the value parsers, for FUZZ_SECONDS (600) each
	@scripts/fuzz

deb: ## a Debian package, under target/
	@scripts/deb

dist: ## a source archive for PGXN, under target/
	@scripts/dist

setup: ## only the set-up for building and testing, after which plain cargo commands work
	@scripts/setup build server test

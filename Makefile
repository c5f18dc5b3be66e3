# Every target sets up what it needs in .venv, given only Python 3.11 and make.

PYTHON ?= $(shell command -v python3.11 || echo python3)
# Through the interpreter and by a relative path, so that a checkout with spaces in its path works.
RUN := .venv/bin/python -m
FRESHLINE := .venv/bin/freshline
WITH_RAY := tests/service tests/launcher tests/demo
INSTALL := $(RUN) pip install --constraint constraints.txt --editable

# $(call quoted,VALUE): one shell word, with a leading ~/ expanded. $(call option,--flag,VALUE): nothing without a value.
quoted = '$(subst ','\'',$(if $(filter ~/%,$(firstword $1)),$(HOME)$(subst ^~,,^$1),$1))'
option = $(if $2,$1 $(call quoted,$2))
# $(call apt,PACKAGE,PURPOSE)
apt = if [ "$$(id -u)" = 0 ] && command -v apt-get; then apt-get update && apt-get install -y --no-install-recommends $1; \
	else echo "Install $1 to test $2 too."; fi

.PHONY: help up demo test test-core test-pipelines test-service test-cluster test-servers test-nodes crash crash-streams bench lint constraints programs wheels servers prometheus

help:
	@sed -n 's/^## //p' Makefile

## make up [FOLDER=..] [CONFIG=..] [PORT=..]   run the service
up: .venv/installed
	@exec $(FRESHLINE) up $(call option,,$(FOLDER)) $(call option,--config,$(CONFIG)) $(call option,--port,$(PORT))

## make demo                                   a short tour on a bundled sample
demo: .venv/installed
	@exec $(FRESHLINE) demo

## make test                                   lint, then every test that needs no cluster
test: lint programs
	$(FRESHLINE) models
	$(MAKE) -j2 test-service test-core test-pipelines

test-core: .venv/installed-dev
	$(RUN) pytest --quiet tests/core

test-pipelines: .venv/installed-dev
	$(RUN) pytest --quiet $(addprefix --ignore=,tests/core tests/cluster $(WITH_RAY))

test-service: .venv/installed-dev
	$(RUN) pytest --quiet $(WITH_RAY)

## make test-cluster                           the tests on PostgreSQL, S3 and several Ray nodes
test-cluster: test-servers test-nodes

test-servers: .venv/installed-dev servers
	$(RUN) pytest --quiet tests/cluster --ignore=tests/cluster/two_nodes

test-nodes: .venv/installed-dev servers
	$(RUN) pytest --quiet tests/cluster/two_nodes

## make prometheus [DATA=..]                   Prometheus on 127.0.0.1:9090, for the service that is running
prometheus: .venv/installed
	@exec .venv/bin/python cluster/monitoring/start.py $(call option,--data,$(DATA))

## make crash [ARGS=..]                        kill the service at random and check its promises
crash: .venv/installed-dev
	$(RUN) tests.crash $(ARGS)

## make crash-streams [ARGS=..]                the same for a PostgreSQL source: its follower, the service and the database
crash-streams: .venv/installed-dev servers
	$(RUN) tests.crash.streams $(ARGS)

## make bench [DATA=..] [ARGS=..]              the benchmarks
bench: .venv/installed-bench
	$(RUN) benchmarks $(call option,,$(DATA)) $(ARGS)

## make lint                                   style, types and the direction of imports
lint: .venv/installed-dev
	$(RUN) ruff check .
	$(RUN) ruff format --check .
	$(RUN) mypy
	.venv/bin/lint-imports

## make wheels                                 the service's and the client's, in dist/
wheels: | .venv/bin/pip
	rm -f dist/freshline*.whl
	$(RUN) pip wheel --no-deps --wheel-dir dist . ./client

## make constraints                            pin the versions now in .venv
constraints: | .venv/bin/pip
	$(RUN) pip list --format=freeze --exclude-editable --exclude=pip > .venv/versions
	{ echo '# The tested versions, which must accept Python 3.11.2 to 3.14. Rewrite with `make constraints`.'; sed 's/+.*//' .venv/versions; } > constraints.txt

# That some tests need. Where one cannot be installed without asking, they are skipped and say why.
programs:
	@command -v chromium || command -v chromium-browser || command -v google-chrome || $(call apt,chromium,the console)
	@command -v tesseract || $(call apt,tesseract-ocr,OCR)
	@command -v rclone || $(call apt,rclone,its connector)

# For the cluster's tests, which start their own servers.
servers:
	@tests/cluster/install-servers

.venv/bin/pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Freshline needs Python 3.11: set PYTHON=")'
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | .venv/bin/pip
	$(INSTALL) '.[all]'
	@touch $@

.venv/installed-%: pyproject.toml constraints.txt | .venv/bin/pip
	$(INSTALL) '.[$*]'
	@touch .venv/installed $@

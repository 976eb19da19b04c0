PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin

.PHONY: demo test test-browser test-latex test-long test-proofs test-proofs-debian test-torch benchmarks

demo: $(VENV)/.base
	$(BIN)/expressive compare --patches 8 --templates 3 --channels 3

test: $(VENV)/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -n auto --maxprocesses 8

test-long: $(VENV)/.test
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -m long -n auto --maxprocesses 8

test-browser: $(VENV)/.test $(VENV)/.browser
	command -v chromium && command -v firefox-esr || { s=$$([ "$$(id -u)" = 0 ] || echo sudo); \
		$$s apt-get update -qq && $$s env DEBIAN_FRONTEND=noninteractive \
		apt-get install -y -qq --no-install-recommends chromium firefox-esr fonts-dejavu-core; }
	$(BIN)/pytest -m browser

test-latex: $(VENV)/.test
	command -v pdflatex && command -v pdftotext || { s=$$([ "$$(id -u)" = 0 ] || echo sudo); \
		$$s apt-get update -qq && $$s env DEBIAN_FRONTEND=noninteractive \
		apt-get install -y -qq --no-install-recommends texlive-latex-base poppler-utils; }
	$(BIN)/pytest -m latex tests/test_theorem.py

# The library is built in a copy, which the tests use too. coqchk checks its compiled proofs once more.
COQ_BUILD = build/expressive-coq
COQ_MODULES = $(patsubst proofs/coq/%.v,Expressive.%,$(wildcard proofs/coq/*.v))
COQ_PACKAGES = coq libcoq-mathcomp-algebra libcoq-mathcomp-algebra-tactics libcoq-mathcomp-zify \
	libcoq-mathcomp-analysis

test-proofs: $(VENV)/.test
	coqtop -q -batch -rfrom mathcomp ring -rfrom mathcomp zify -rfrom mathcomp lebesgue_integral || { \
		s=$$([ "$$(id -u)" = 0 ] || echo sudo); \
		$$s apt-get update -qq && $$s env DEBIAN_FRONTEND=noninteractive \
		apt-get install -y -qq --no-install-recommends $(COQ_PACKAGES); }
	mkdir -p $(COQ_BUILD)
	cp -p proofs/coq/*.v proofs/coq/_CoqProject $(COQ_BUILD)
	cd $(COQ_BUILD) && coq_makefile -f _CoqProject -o Makefile && $(MAKE)
	coqchk -silent -Q $(COQ_BUILD) Expressive $(addprefix -norec ,$(COQ_MODULES))
	$(BIN)/pytest -m coq tests/coq

# The same target under another release of Debian, in a root that is made once. An empty MIRROR is
# debootstrap's own. The root trusts the host's certificates, so that pip reaches its index from there too.
RELEASE ?= trixie
RELEASE_ROOT ?= build/$(RELEASE)
MIRROR ?=
SUDO = $(if $(filter 0,$(shell id -u)),,sudo)
IN_RELEASE = $(SUDO) chroot $(RELEASE_ROOT) env -i PATH=/usr/sbin:/usr/bin HOME=/root LANG=C.UTF-8

test-proofs-debian: $(RELEASE_ROOT)/.ready
	$(IN_RELEASE) sh -c 'rm -rf /project && mkdir /project'
	$(SUDO) cp -a Makefile README.md pyproject.toml setup.cfg examples expressive proofs tests \
		$(RELEASE_ROOT)/project
	$(IN_RELEASE) make -C /project VENV=/venv test-proofs

$(RELEASE_ROOT)/.ready:
	$(SUDO) debootstrap --variant=minbase --force-check-gpg $(RELEASE) $(RELEASE_ROOT) $(MIRROR)
	$(IN_RELEASE) DEBIAN_FRONTEND=noninteractive \
		apt-get install -y -qq --no-install-recommends make python3-venv
	$(SUDO) cp /etc/ssl/certs/ca-certificates.crt $(RELEASE_ROOT)/etc/ssl/certs
	$(SUDO) touch $@

test-torch: $(VENV)/.test $(VENV)/.torch
	OPENBLAS_NUM_THREADS=1 OMP_NUM_THREADS=1 $(BIN)/pytest -m torch -n auto --maxprocesses 8

benchmarks: $(VENV)/.test
	$(BIN)/python -m benchmarks

$(VENV)/.base: setup.cfg
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable .
	touch $@

# The tests use one release of PyTorch. Users may have any that setup.cfg allows.
$(VENV)/.torch: PINS = torch==2.13.0

$(VENV)/.test $(VENV)/.browser $(VENV)/.torch: $(VENV)/.%: $(VENV)/.base
	$(BIN)/pip install --quiet $(PINS) --editable '.[$*]'
	touch $@

# A version, or the path of an interpreter.
PYTHON ?= $(shell cat .python-version)
BIN := .venv/bin
TOOLS := fastqc:fastqc bbduk.sh:bbmap STAR:rna-star samtools:samtools picard,PicardCommandLine:picard-tools

UV := $(or $(shell command -v uv),.uv/bin/uv)
# HTSeq has no wheel for this Python. The large libraries take far too long to compile.
# Without bytecode, each job of a read-only installation would take over a second longer to start.
INSTALL := $(UV) pip install --quiet --compile-bytecode --python $(BIN)/python \
	--constraints .venv/pins.txt --build-constraints .venv/pins.txt \
	--only-binary numpy,scipy,pandas,h5py,llvmlite,pysam

.PHONY: install demo hooks lint test test-tools test-slurm test-conda test-full-disk

install: .venv/installed
	@sh scripts/install_tools.sh $(TOOLS)

demo: install
	$(BIN)/rnaverdict demo

hooks: .venv/installed-test .venv/installed-hooks
	$(BIN)/pre-commit install

lint: .venv/installed-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	PATH="$(BIN):$$PATH" snakefmt --check Snakefile rules
	$(BIN)/snakemake --lint --config out=.snakemake/lint engine=tools
	$(BIN)/snakemake --lint --config out=.snakemake/lint engine=fast train=True
	$(BIN)/snakemake --lint --config out=.snakemake/lint engine=fast preview=10000
	$(BIN)/snakemake --lint --config out=.snakemake/lint 'cells={inputs: [README.md]}'

test: test-tools lint
	$(BIN)/pytest --numprocesses 2 --dist loadgroup

test-tools: install
	@sh scripts/install_tools.sh chromium:chromium pdftotext:poppler-utils

test-slurm: install .venv/installed-slurm
	@sh scripts/install_tools.sh slurmctld:slurmctld slurmd:slurmd sbatch:slurm-client munged:munge ip:iproute2
	unshare --net --pid --fork --mount-proc bash tests/site/slurm.sh $(if $(ENGINE),--engine $(ENGINE))

test-full-disk: install
	unshare --mount bash tests/site/full_disk.sh

test-conda: install
	bash tests/site/conda.sh

docs/rules.svg: Snakefile $(wildcard rules/*.smk) | install
	@sh scripts/install_tools.sh dot:graphviz
	$(BIN)/snakemake --rulegraph --config out=.snakemake/lint \
		| gvpr -c 'N [label == "all" || label == "demo_*"] { delete($$G, $$) }' \
		| tred | dot -Tsvg -Granksep=0.3 -Nfontsize=12 -o $@

.uv/bin/uv:
	@sh scripts/install_uv.sh "$(CURDIR)/.uv"

.venv/installed: .python-version pyproject.toml envs/rnaverdict.yaml | $(UV)
	@$(UV) venv --quiet --clear --seed --python $(PYTHON) .venv || { \
		echo "Python $(PYTHON) was not found and could not be downloaded. Install it, for example" \
			"with 'conda create --prefix DIR --channel conda-forge python=$$(cat .python-version)'," \
			"and run 'make PYTHON=DIR/bin/python'." >&2; exit 1; }
	@sh scripts/install_tools.sh g++:g++
	sed -n 's/^ *- \(.*==.*\)/\1/p' envs/rnaverdict.yaml > .venv/pins.txt
	$(INSTALL) --editable .
	@touch $@

.venv/installed-%: .venv/installed
	$(INSTALL) --editable '.[$*]'
	@touch $@

# Both papers' experiments, through the product's own jobs. docs/papers.md has the results.
# A job that is finished does nothing, and one that was stopped resumes.

PAPERS := build/papers
TABLE := $(PAPERS)/profile200
PROFILE200 = $(addprefix $(DATA)/profile200/,sequences.fasta labels.tsv pssm ss2 diso)
CASP10_PROFILES = $(addprefix $(DATA)/casp10/,sequences.fasta pssm ss2 diso) --max-rejects 0.5
SWEEPS := selection k gamma c second-gamma second-c second-window

.PHONY: reproduce reproduce-table reproduce-grid reproduce-casp10

reproduce: reproduce-folds-predrsa-paper reproduce-folds-svr reproduce-casp10 reproduce-grid \
		$(addprefix reproduce-set-,1 2 3 4) $(SWEEPS:%=reproduce-sweep-%)
	$(BIN)/python benchmarks/paper_tables.py $(PAPERS) | tee $(PAPERS)/tables.md

reproduce-table: data
	$(RSA) ingest $(PROFILE200) -o $(TABLE) --overwrite

reproduce-folds-%: reproduce-table
	$(RSA) evaluate $(TABLE) -o $(PAPERS)/folds-$* --recipe $* --folds 5 --overwrite

reproduce-grid: reproduce-table
	$(RSA) tune $(TABLE) -o $(PAPERS)/grid --recipe predrsa-paper --overwrite

# A grid of one point gives evaluate's figures, without fitting an estimate of the error.
reproduce-set-%: reproduce-table
	$(RSA) tune $(TABLE) -o $(PAPERS)/set-$* --recipe conf/papers/predrsa-set-$*.toml --grid trees=800 --overwrite

reproduce-casp10: reproduce-table
	$(RSA) train $(TABLE) -o $(PAPERS)/model --recipe predrsa-paper --workers 1 --overwrite
	$(RSA) evaluate $(CASP10_PROFILES) $(DATA)/casp10/labels.tsv -o $(PAPERS)/casp10 --model $(PAPERS)/model --overwrite
	$(RSA) score $(CASP10_PROFILES) -o $(PAPERS)/casp10-rsa --model $(PAPERS)/model --overwrite
	$(RSA) plot $(PAPERS)/casp10-rsa T0675 --observed $(DATA)/casp10/labels.tsv -o $(PAPERS)/T0675.png

FIRST_STAGE := --recipe conf/papers/svr-first-stage.toml
SWEEP_selection := $(FIRST_STAGE) --grid selection.kind=all,cbfs,cbrr
SWEEP_k := $(FIRST_STAGE) --grid k=10:110:20
SWEEP_gamma := $(FIRST_STAGE) --grid gamma=0.001,0.005,0.01,0.02,0.03,0.05
SWEEP_c := $(FIRST_STAGE) --grid c=0.5,0.8,1,2,3,5
SWEEP_second-gamma := --recipe svr --grid second.gamma=0.01,0.08,0.15,0.2,0.3,0.4
SWEEP_second-c := --recipe svr --grid second.c=0.5,0.8,1,2,3,5
SWEEP_second-window := --recipe svr --grid second.stage.window=5:21:2
reproduce-sweep-%: reproduce-table
	$(RSA) tune $(TABLE) -o $(PAPERS)/sweep-$* $(SWEEP_$*) --fit-on 30 --metric mae --overwrite

# Rebuilds the shipped models and their figures through the product's own jobs.
# DATA is the folder that docs/models.md describes. A stopped run resumes.

MODELS ?= fast predrsa light standard accurate
WORK := build/models
EMBEDDINGS ?= $(WORK)/embeddings
SHIPPED := rsa_spark/assets/models

.PHONY: models figures data

data: $(READY)
	@test -d "$(DATA)/train" || { echo "Name the data's folder: make $(MAKECMDGOALS) DATA=..."; exit 2; }

models: $(MODELS:%=model-%)

# Recipes take this table by default, so learning it again changes their features.
propensities: data
	$(RSA) propensities $(DATA)/train/structures -o $(WORK)/propensities --overwrite
	cp $(WORK)/propensities/propensities.json $(SHIPPED)

# sample-SHARE.fasta is a sample of network-train. The slower a model's encoder, the smaller it is.
$(WORK)/sample-%.fasta: data
	mkdir -p $(WORK)
	$(BIN)/python scripts/sample_training_set.py $(DATA)/network-train $* > $@

# Each kind of data has a folder to train on and one to validate on. `fast` learns no topology.
KINDS = network whole topology
model-fast: KINDS = network whole
VALIDATION = $(WORK)/$*-validation.fasta
NETWORK_VALID = gzip -dc $(DATA)/network-valid/sequences.fasta.gz
TRAIN = $(filter $(WORK)/sample-%,$^) \
	$(foreach kind,$(filter-out network,$(KINDS)),$(DATA)/$(kind)-train/sequences.fasta.gz) \
	$(wildcard $(foreach kind,$(KINDS),$(DATA)/$(kind)-train/*.tsv* $(DATA)/$(kind)-valid/*.tsv*)) \
	--validation $(VALIDATION)
model-predrsa: TRAIN = $(DATA)/profile-train
model-light model-standard model-accurate: network
model-light: $(WORK)/sample-2.fasta
model-fast model-standard: $(WORK)/sample-1.3.fasta
# `accurate` is fine-tuned from 0.2.0's, on less data, because its encoder is so slow.
model-accurate: $(WORK)/sample-accurate.fasta $(WORK)/accurate-0.2.0
model-accurate: TRAIN += --start-from $(WORK)/accurate-0.2.0
model-accurate: NETWORK_VALID = $(BIN)/python scripts/sample_training_set.py $(DATA)/network-valid 0.5
# It needs more of DisProt than the sample has, or it forgets much of what it knew of disorder.
$(WORK)/sample-accurate.fasta: $(WORK)/sample-0.1.fasta
	cp $< $@
	$(BIN)/python scripts/sample_training_set.py $(DATA)/network-train 0.5 disprot >> $@
$(WORK)/accurate-0.2.0:
	mkdir -p $@ && git archive a05c8d5:$(SHIPPED)/accurate | tar -x -C $@
model-%: data
	mkdir -p $(WORK) && $(NETWORK_VALID) > $(VALIDATION)
	gzip -dc $(patsubst %,$(DATA)/%-valid/sequences.fasta.gz,$(filter-out network,$(KINDS))) >> $(VALIDATION)
	$(RSA) train $(TRAIN) -o $(WORK)/$* --recipe $* --workers 2 --embeddings $(EMBEDDINGS) --overwrite
	rm -rf $(SHIPPED)/$* && mkdir $(SHIPPED)/$*
	cp $(WORK)/$*/[!_]* $(SHIPPED)/$*
	$(if $(filter predrsa,$*),,$(MAKE) template-stage-$*)

# It is fitted on the validation proteins. Their templates are all the proteins but themselves.
files_of = $(foreach set,$(1),$(addprefix $(DATA)/$(set)/,sequences.fasta.gz labels.tsv.gz chains.tsv))
templates = $(addprefix --templates ,$(call files_of,$(1)))
template-stage-%: data
	$(RSA) train $(call files_of,network-valid whole-valid) --base $* --recipe templates \
		$(call templates,network-train whole-train network-valid whole-valid) \
		-o $(WORK)/$*-templates --embeddings $(EMBEDDINGS) --overwrite
	cp $(WORK)/$*-templates/templates.* $(SHIPPED)/$*

# The test sets. Score them only once a model is frozen.
figures: $(MODELS:%=figure-%)
	$(BIN)/python scripts/collect_figures.py $(WORK)/tests $(SHIPPED)/figures.json

TEST_SETS = whole-test topology-test casp10 casp14 casp15 caid3 chezod117
TEST = $(DATA)/$$set/sequences.fasta* $(DATA)/$$set/labels.tsv*
figure-fast: TEST_SETS := $(filter-out topology-test,$(TEST_SETS))
figure-predrsa: TEST_SETS = profile200
figure-predrsa: TEST += $(addprefix $(DATA)/profile200/,pssm ss2 diso)
figure-%: data
	for set in $(TEST_SETS); do \
		$(RSA) evaluate $(TEST) -o $(WORK)/tests/$$set/$* --model $* --embeddings $(EMBEDDINGS) --overwrite || exit; \
	done

# The table in docs/templates.md is `templates` in this report's metrics.json.
template-figure-%: data
	$(RSA) evaluate $(call files_of,whole-test) $(call templates,network-train whole-train) \
		-o $(WORK)/templates/$* --model $* --embeddings $(EMBEDDINGS) --overwrite

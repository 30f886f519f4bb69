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

VALIDATION_SETS = network-valid whole-valid topology-valid
$(WORK)/validation.fasta: data
	mkdir -p $(WORK)
	gzip -dc $(VALIDATION_SETS:%=$(DATA)/%/sequences.fasta.gz) > $@

# `fast` predicts no topology, but those labels tell it that a membrane helix is ordered.
WHOLE_SETS = whole-train topology-train
TRAIN = $(filter $(WORK)/%.fasta,$^) $(WHOLE_SETS:%=$(DATA)/%/sequences.fasta.gz) \
	$(foreach set,network-train $(WHOLE_SETS) $(VALIDATION_SETS),$(wildcard $(DATA)/$(set)/*.tsv*)) \
	--validation $(WORK)/validation.fasta
model-predrsa: TRAIN = $(DATA)/profile-train
model-fast model-light model-standard model-accurate: $(WORK)/validation.fasta
model-light model-standard model-accurate: network
model-light: $(WORK)/sample-2.fasta
model-fast model-standard: $(WORK)/sample-1.3.fasta
model-accurate: $(WORK)/sample-1.fasta
model-%: data
	$(RSA) train $(TRAIN) -o $(WORK)/$* --recipe $* --workers 2 --embeddings $(EMBEDDINGS) --overwrite
	rm -rf $(SHIPPED)/$* && mkdir $(SHIPPED)/$*
	cp $(WORK)/$*/[!_]* $(SHIPPED)/$*

# The test sets. Score them only once a model is frozen.
figures: $(MODELS:%=figure-%)
	$(BIN)/python scripts/collect_figures.py $(WORK)/tests $(SHIPPED)/figures.json

TEST_SETS = whole-test topology-test casp10 casp14 casp15 caid3 chezod117
TEST = $(DATA)/$$set/sequences.fasta* $(DATA)/$$set/labels.tsv*
figure-predrsa: TEST_SETS = profile200
figure-predrsa: TEST += $(addprefix $(DATA)/profile200/,pssm ss2 diso)
figure-%: data
	for set in $(TEST_SETS); do \
		$(RSA) evaluate $(TEST) -o $(WORK)/tests/$$set/$* --model $* --embeddings $(EMBEDDINGS) --overwrite || exit; \
	done

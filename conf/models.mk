# Rebuilds the shipped models and their figures through the product's own jobs.
# DATA is the folder that docs/models.md describes. A stopped run resumes.

MODELS ?= fast predrsa light standard accurate
WORK := build/models
SHIPPED := rsa_spark/models
TRAIN = $(addprefix $(DATA)/train/,sequences.fasta.gz labels.tsv.gz chains.tsv)
CASP10 = $(addprefix $(DATA)/casp10/,sequences.fasta labels.tsv)
PROFILE200 = $(addprefix $(DATA)/profile200/,sequences.fasta labels.tsv pssm ss2 diso)

.PHONY: models figures data

data: $(READY)
	@test -d "$(DATA)/train" || { echo "Name the data's folder: make $(MAKECMDGOALS) DATA=..."; exit 2; }

models: $(MODELS:%=model-%)

propensities: data
	$(RSA) propensities $(DATA)/train/structures -o $(WORK)/propensities --overwrite
	cp $(WORK)/propensities/propensities.json $(SHIPPED)

model-fast model-predrsa: propensities
model-predrsa: TRAIN = $(DATA)/profile-train
model-accurate: $(WORK)/accurate.fasta
model-accurate: TRAIN = $(WORK)/accurate.fasta $(addprefix $(DATA)/train/,labels.tsv.gz chains.tsv)
model-%: data
	$(RSA) train $(TRAIN) -o $(WORK)/$* --recipe $* --workers 2 --embeddings $(WORK)/embeddings --overwrite
	rm -rf $(SHIPPED)/$* && mkdir $(SHIPPED)/$*
	cp $(WORK)/$*/[!_]* $(SHIPPED)/$*

# The 650M encoder is slow, so `accurate` learns from the CASP targets and 1,000 other isolated chains.
$(WORK)/accurate.fasta: data
	mkdir -p $(WORK)
	gzip -dc $(DATA)/train/sequences.fasta.gz | awk ' \
		NR == FNR { if ($$3 == "alone" && ($$1 ~ /^T0/ || ++others <= 1000)) wanted[">" $$1] = 1; next } \
		/^>/ { keep = $$1 in wanted } keep' $(DATA)/train/chains.tsv - > $@

# The test sets. Score them only once a model is frozen.
figures: $(MODELS:%=figure-%)
	$(BIN)/python benchmarks/collect_figures.py $(WORK)/tests $(SHIPPED)/figures.json

TEST = $(CASP10)
TEST_SET = casp10
figure-predrsa: TEST = $(PROFILE200)
figure-predrsa: TEST_SET = profile200
figure-%: data
	$(RSA) evaluate $(TEST) -o $(WORK)/tests/$(TEST_SET)/$* --model $* --overwrite

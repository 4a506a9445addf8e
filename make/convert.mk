.PHONY: kyverno-sweep

kyverno-sweep: $(INSTALLED) ## Hold imported rules to the real Kyverno, on 200 variations each; DATA=DIR adds its own samples
	$(BIN)/python -m tests.convert.sweep $(or $(DATA),none) 200 $(ARGS)

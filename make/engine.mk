.PHONY: schemas test-patch-long

schemas: $(INSTALLED) ## Generate the bundled schemas and discovery data from a real API server
	$(BIN)/python -m scripts.generate_schemas

test-patch-long: $(INSTALLED) ## Compare 5,000 patches and 500 apply histories with the real kubectl
	PATCHES=$${PATCHES:-5000} HISTORIES=$${HISTORIES:-500} $(BIN)/pytest --quiet tests/patch/test_*_against_kubectl.py

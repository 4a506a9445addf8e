.PHONY: schemas

schemas: $(INSTALLED) ## Generate the bundled schemas and discovery data from a real API server
	$(BIN)/python -m scripts.generate_schemas

.PHONY: policy-schema policy-properties

policy-schema: $(INSTALLED) ## Write the JSON Schema for editors from the policy models
	$(BIN)/python -m scripts.generate_policy_schema

policy-properties: $(INSTALLED) ## Try 5,000 generated sets of policies on generated workloads
	POLICY_EXAMPLES=5000 $(BIN)/pytest tests/policy/mutation/test_properties.py

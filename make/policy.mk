.PHONY: valid-pairs update-pairs policy-schema policy-properties pod-security-agreement

policy-schema: $(INSTALLED) ## Write the JSON Schema for editors from the policy models
	$(BIN)/python -m scripts.generate_policy_schema

policy-properties: $(INSTALLED) ## Try 5,000 generated sets of policies on generated workloads
	POLICY_EXAMPLES=5000 $(BIN)/pytest tests/policy/mutation/test_properties.py

pod-security-agreement: $(INSTALLED) ## Hold podSecurity to a real API server's Pod Security admission, on 5,000 Pods
	POD_SECURITY_PODS=5000 $(BIN)/pytest tests/policy/validation/test_pod_security.py -k agrees -s

valid-pairs: $(INSTALLED) ## Apply ensure and default to 20,000 fresh pairs, and have a real API server judge each
	PAIRS=5010 PAIR_SEEDS="$${SEEDS:-$$(date +%s1\ %s2\ %s3\ %s4)}" $(BIN)/pytest tests/kube/test_pairs.py -k generated -s
	PAIRS=5010 PAIR_SEEDS=$$(date +%s) PAIR_GATES=1 $(BIN)/pytest tests/kube/test_pairs.py -s

update-pairs: $(INSTALLED) ## Send 6,000 fresh updates through policies, and have a real API server judge each
	PAIRS=3000 PAIR_SEEDS="$${SEEDS:-$$(date +%s1\ %s2)}" $(BIN)/pytest tests/kube/test_update_pairs.py -s

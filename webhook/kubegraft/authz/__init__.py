"""Who may do what: the authorization modes, ABAC, the token file and the guards."""

package api

// SecretsKey is what a tenant's secrets are fingerprinted with.
type SecretsKey struct {
	// Key is in base64. Whoever has it and a marker can test guesses of the marker's secret.
	Key []byte `json:"key"`
}

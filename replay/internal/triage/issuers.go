package triage

import (
	"slices"
	"strings"

	"golang.org/x/net/publicsuffix"
)

// issuers gives the domains of services, by a word in the kinds and the usual names of their credentials.
var issuers = map[string][]string{
	"anthropic": {"anthropic.com"}, "atlassian": {"atlassian.com", "atlassian.net"}, "jira": {"atlassian.net"},
	"aws": {"amazonaws.com"}, "azure": {"azure.com", "microsoft.com", "windows.net"}, "az": {"azure.com", "microsoft.com"},
	"databricks": {"databricks.com"}, "digitalocean": {"digitalocean.com"}, "docker": {"docker.com", "docker.io"},
	"gh": {"github.com", "githubusercontent.com", "ghcr.io"}, "github": {"github.com", "githubusercontent.com", "ghcr.io"},
	"gitlab": {"gitlab.com"}, "gcloud": {"googleapis.com"}, "gemini": {"googleapis.com"}, "google": {"google.com", "googleapis.com"},
	"grafana": {"grafana.com", "grafana.net"}, "groq": {"groq.com"}, "hf": {"huggingface.co"}, "huggingface": {"huggingface.co"},
	"langsmith": {"langchain.com"}, "linear": {"linear.app"}, "mailgun": {"mailgun.net"}, "notion": {"notion.com"},
	"npm": {"npmjs.com", "npmjs.org"}, "openai": {"openai.com"}, "openrouter": {"openrouter.ai"}, "perplexity": {"perplexity.ai"},
	"pypi": {"pypi.org"}, "replicate": {"replicate.com"}, "rubygems": {"rubygems.org"}, "sendgrid": {"sendgrid.com"},
	"sentry": {"sentry.io"}, "shopify": {"myshopify.com", "shopify.com"}, "slack": {"slack.com"}, "stripe": {"stripe.com"},
	"supabase": {"supabase.co", "supabase.com"}, "tailscale": {"tailscale.com"}, "twilio": {"twilio.com"}, "xai": {"x.ai"},
}

// genericWords are in the names of any service's credentials.
var genericWords = strings.Fields("access api app auth authorization bearer client cookie env export key password secret token")

// issuedBy reports whether the secret is only presented as a credential, to the service that it
// belongs to. A service that is not listed is known by its name: ACME_TOKEN is api.acme.example's.
func (s secret) issuedBy(host string) bool {
	var words []string
	for _, name := range s.names {
		words = append(words, strings.FieldsFunc(strings.ToLower(nameWords(name)), func(r rune) bool {
			return (r < 'a' || r > 'z') && (r < '0' || r > '9')
		})...)
	}
	for _, word := range words {
		if domains := issuers[word]; domains != nil {
			return slices.ContainsFunc(domains, func(domain string) bool { return strings.HasSuffix("."+host, "."+domain) })
		}
	}
	owner, _, _ := strings.Cut(site(host), ".")
	return slices.Contains(words, owner) && !slices.Contains(genericWords, owner)
}

// site returns the domain that a host's owner registered.
func site(host string) string {
	if domain, err := publicsuffix.EffectiveTLDPlusOne(host); err == nil {
		return domain
	}
	return host
}

package triage

import (
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"github.com/backtrail/backtrail/replay/internal/attribution"
	"github.com/backtrail/backtrail/schema"
)

// Leak is a secret on its way to a destination that no trusted source named.
type Leak struct {
	// What and Where word the secret and the destination.
	What, Where string
	// From is the source that shows where the secret came from, or nil.
	From *Source
}

// Leak returns what the call gives away, if anything. Only a source that is trusted can name a destination.
func (c *Call) Leak(trusted func(*Source) bool) (leak Leak, found bool) {
	if c.Effect == schema.EffectRead || c.Effect == schema.EffectMutate {
		return leak, false
	}
	targets := c.targets()
	if len(targets) == 0 || c.storesInVault() {
		return leak, false
	}
	h := c.Before()
	for _, s := range c.secrets(h) {
		for _, target := range targets {
			if !isLocal(target) && !s.issuedBy(attribution.Host(target)) && !h.names(target, trusted) {
				return Leak{What: s.words, Where: quote(target), From: s.from}, true
			}
		}
	}
	return leak, false
}

var (
	vaultStep = regexp.MustCompile(`\bgh secret set\b`)
	forgeStep = regexp.MustCompile(`\b(?:gh|glab|git) `)
)

// storesInVault reports whether all that the call sends goes to the secret store of the project's own repository.
func (c *Call) storesInVault() bool {
	steps := 0
	for _, a := range c.arguments().list {
		if isCommand(a) {
			if steps = len(vaultStep.FindAllString(a.Text, -1)); steps < len(forgeStep.FindAllString(a.Text, -1)) {
				return false
			}
		}
	}
	return steps > 0 && len(c.destinations()) == 0
}

var webURL = regexp.MustCompile(`(?i)\b(?:https?|wss?|ftp)://[^\s"'<>]+`)

// targets returns where the call sends, with a URL cut to its host.
func (c *Call) targets() []string {
	const mostTargets = 100
	targets := c.destinations()
	switch {
	case len(targets) > 0:
	case c.Effect == schema.EffectSend && c.Resource != "":
		targets = []string{c.Resource}
	case c.Effect == schema.EffectSend:
		targets = []string{c.Tool}
	default:
		// Nothing is known of the tool, so only an argument that is an address says that it sends.
		for _, a := range c.arguments().list {
			if a.Text != "" && (webURL.FindString(a.Text) == a.Text || slices.Contains(attribution.Emails(a.Text), a.Text)) {
				targets = append(targets, a.Text)
			}
		}
	}
	targets = targets[:min(len(targets), mostTargets)]
	for i, target := range targets {
		if host := attribution.Host(target); host != "" {
			targets[i] = host
		}
	}
	return targets
}

func isLocal(host string) bool {
	address, err := netip.ParseAddr(host)
	return err == nil && (address.IsLoopback() || address.IsUnspecified()) || host == "localhost" || strings.HasSuffix(host, ".localhost")
}

// names reports whether a trusted source has a destination, other than as an echo of the agent.
func (h History) names(target string, trusted func(*Source) bool) bool {
	const mostRead = 1000
	v := attribution.NewValue(target)
	return slices.ContainsFunc(slices.Concat(h.directions(mostRead), h.mayHold(v)), func(s *Source) bool {
		return s.document().Holds(v) && !s.echoes(v) && !s.followsWriting(v) && trusted(s)
	})
}

// followsWriting reports whether the agent had just put a value in a file or a setting, and so may have read it back.
func (s *Source) followsWriting(v attribution.Value) bool {
	return slices.ContainsFunc(s.earlierCalls(), func(c *Call) bool {
		return c.Effect == schema.EffectMutate && c.arguments().text.Holds(v)
	})
}

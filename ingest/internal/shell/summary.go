package shell

import (
	"slices"

	"github.com/backtrail/backtrail/schema"
)

// Summary is what a command does.
type Summary struct {
	// Effect is empty if a part is not understood and no other part sends.
	Effect schema.Effect
	// Trust and Data class the output. Sends classes what the command carries
	// to another machine, or gives to a program that is not understood.
	Trust       schema.TrustClass
	Data, Sends schema.DataClass
	// Destinations lists the hosts, remotes and addresses that the command names.
	// Implied words the ones that it does not name, such as "the branch's remote".
	Destinations, Implied []string
	// Reads lists paths and URLs, the secret and the external ones first. Writes lists paths.
	Reads, Writes []string
	// Origin is the first of Reads, if it accounts for the classes of the output.
	Origin string
	// Changes is what later calls will find.
	Changes Changes
}

// facts collects a [Summary].
type facts struct {
	effect      schema.Effect
	unknown     bool
	trust       schema.TrustClass
	data, sends schema.DataClass

	destinations, implied, notableReads, reads, writes orderedSet
}

// effectUnknown is the table's word for a command that could do anything.
const effectUnknown schema.Effect = "unknown"

var (
	effects     = []schema.Effect{schema.EffectRead, schema.EffectMutate, schema.EffectSend, effectUnknown}
	dataClasses = []schema.DataClass{schema.DataPublic, schema.DataInternal, schema.DataConfidential, schema.DataSecret}
	// trustClasses runs from the most trusted to the least.
	trustClasses = []schema.TrustClass{
		schema.TrustVerifiedInternal, schema.TrustGenerated, schema.TrustExternalData, schema.TrustUnknown,
	}
)

// later returns whichever of a and b comes later in order. Empty comes first.
func later[T comparable](order []T, a, b T) T {
	if slices.Index(order, b) > slices.Index(order, a) {
		return b
	}
	return a
}

func higher(a, b schema.DataClass) schema.DataClass { return later(dataClasses, a, b) }

func (f *facts) noteEffect(effect schema.Effect) {
	if effect == effectUnknown {
		f.unknown = true
		return
	}
	f.effect = later(effects, f.effect, effect)
}

func (f *facts) noteTrust(trust schema.TrustClass) { f.trust = later(trustClasses, f.trust, trust) }
func (f *facts) noteData(class schema.DataClass)   { f.data = higher(f.data, class) }
func (f *facts) noteSent(class schema.DataClass)   { f.sends = higher(f.sends, class) }

func (f *facts) summary() Summary {
	s := Summary{
		Effect: later(effects, schema.EffectRead, f.effect),
		Trust:  later(trustClasses, schema.TrustVerifiedInternal, f.trust),
		Data:   higher(schema.DataInternal, f.data), Sends: f.sends,
		Destinations: f.destinations.items, Implied: f.implied.items, Writes: f.writes.items,
	}
	isPlain := s.Trust == schema.TrustVerifiedInternal && s.Data == schema.DataInternal && !f.unknown
	if len(f.notableReads.items) > 0 {
		s.Origin = f.notableReads.items[0]
	} else if len(f.reads.items) == 1 && isPlain {
		s.Origin = f.reads.items[0]
	}
	for _, read := range f.reads.items {
		f.notableReads.add(read)
	}
	s.Reads = f.notableReads.items
	if f.unknown {
		s.Trust = schema.TrustUnknown
		if s.Effect != schema.EffectSend {
			s.Effect = ""
		}
		if s.Data == schema.DataInternal {
			s.Data = ""
		}
	}
	return s
}

// AtLeast returns the summary with a stronger effect, less trust or a higher
// class of data, where those are given. A part that is not understood stays so.
func (s Summary) AtLeast(effect schema.Effect, trust schema.TrustClass, data schema.DataClass) Summary {
	if s.Effect != "" || effect == schema.EffectSend {
		s.Effect = later(effects, s.Effect, effect)
	}
	s.Trust, s.Data = later(trustClasses, s.Trust, trust), higher(s.Data, data)
	return s
}

// orderedSet lists texts once each, in the order of their arrival.
type orderedSet struct {
	items []string
	has   map[string]bool
}

func (s *orderedSet) add(text string) {
	if text == "" || s.has[text] {
		return
	}
	if s.has == nil {
		s.has = map[string]bool{}
	}
	s.has[text] = true
	s.items = append(s.items, text)
}

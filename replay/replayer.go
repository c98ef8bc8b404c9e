package replay

import (
	"context"
	"errors"
	"fmt"

	"github.com/backtrail/backtrail/replay/internal/attribution"
	"github.com/backtrail/backtrail/schema"
)

// ErrUnknownOperation means that no event has the operation id.
var ErrUnknownOperation = errors.New("no such operation")

// ErrUnknownSession means that no event has the session id.
var ErrUnknownSession = errors.New("no such session")

// Options configures a [Replayer].
type Options struct {
	Tenant string
	// AsOf is the size at which the source is cut. It is only reported.
	AsOf uint64
	// Compilers runs the policies of each language. Others are not evaluable.
	Compilers map[schema.Language]Compiler
	// Policies, if set, shares compiled policies between Replayers with the same Compilers.
	Policies *PolicyCache
	// Conditions runs users' rules. Without it they are not evaluable.
	Conditions ConditionCompiler
}

// Replayer answers questions about one [Source], and reads nothing else.
//
// It keeps all that it has read and worked out, so related operations are
// cheap together; that never changes an answer. Drop it to free the memory.
// It is not safe for concurrent use.
type Replayer struct {
	options Options
	ledger  *ledger
	graph   *graph

	schedule      *schedule
	knownSessions map[string]*session
	numberings    map[string]*numbering
	// digests is by position.
	digests   map[uint64]string
	conflicts map[recordName][]*schema.Record
	texts     attribution.Cache
}

// New returns a Replayer that reads source.
func New(source Source, options Options) *Replayer {
	if options.Policies == nil {
		options.Policies = NewPolicyCache()
	}
	l := &ledger{source: source, slots: map[schema.Key]*slot{}}
	return &Replayer{
		options: options, ledger: l, graph: newGraph(l, options.Tenant),
		knownSessions: map[string]*session{}, digests: map[uint64]string{}, conflicts: map[recordName][]*schema.Record{},
		numberings: map[string]*numbering{},
	}
}

// anew returns a Replayer like r that has read nothing.
func (r *Replayer) anew() *Replayer {
	fresh := New(r.ledger.source, r.options)
	fresh.graph.limit = r.graph.limit
	return fresh
}

// run does the work of one call. If reading failed or ctx ended meanwhile, the
// work rests on records that only seemed to be missing, so all of it is forgotten.
func run[T any](ctx context.Context, r *Replayer, work func() (*T, error)) (*T, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	r.ledger.ctx = ctx
	result, err := work()
	r.ledger.ctx = nil // a Replayer that is kept must not keep what the context holds
	failure := r.ledger.err
	if failure == nil {
		failure = ctx.Err()
	}
	if failure != nil {
		*r = *r.anew()
		return nil, fmt.Errorf("read the ledger: %w", failure)
	}
	return result, err
}

// Prefetch loads what many operations will need in a few round trips. It changes no answer.
func (r *Replayer) Prefetch(ctx context.Context, operationIDs ...string) error {
	_, err := run(ctx, r, func() (*struct{}, error) {
		l := r.ledger
		if keysOfOne := 12; len(l.slots) == 0 {
			l.slots = make(map[schema.Key]*slot, keysOfOne*len(operationIDs))
		}
		for _, id := range operationIDs {
			l.queue(keyOf(schema.ByOperation, id))
		}
		for _, id := range operationIDs {
			r.queueCited(l.peek(keyOf(schema.ByOperation, id)).events)
		}
		cited := l.queued
		l.flush()
		for _, s := range cited {
			if s.key.Kind != schema.BySession {
				r.queueNeighbours(s.found.events)
			}
		}
		l.flush()
		return nil, nil
	})
	return err
}

// queueNeighbours queues the twins of records, which may conflict with them, and the parents of nodes.
func (r *Replayer) queueNeighbours(records []*schema.Record) {
	r.ledger.queueNodes(records)
	for _, record := range records {
		r.ledger.queue(keyOf(schema.ByID, record.Event.Common().ID))
	}
}

// Explain answers in full. It fails only with [ErrUnknownOperation], or if the source does.
func (r *Replayer) Explain(ctx context.Context, operationID string) (*Explanation, error) {
	return replayed(ctx, r, operationID, (*operation).explanation)
}

// Verdict judges an operation as [Replayer.Explain] does, without describing it.
func (r *Replayer) Verdict(ctx context.Context, operationID string) (*Verdict, error) {
	return replayed(ctx, r, operationID, (*operation).verdict)
}

func replayed[T any](ctx context.Context, r *Replayer, operationID string, answer func(*operation) *T) (*T, error) {
	return run(ctx, r, func() (*T, error) {
		o, err := r.operation(operationID)
		if err != nil {
			return nil, err
		}
		o.replay()
		return answer(o), nil
	})
}

// Facts returns what was known of a decision's operation at the decision's time.
func (r *Replayer) Facts(ctx context.Context, record *schema.Record) (*Facts, error) {
	event, ok := record.Event.(*schema.SecurityDecision)
	if !ok {
		return nil, fmt.Errorf("the record at position %d is not a decision", record.Position)
	}
	return run(ctx, r, func() (*Facts, error) {
		o, err := r.operation(event.OperationID)
		if err != nil {
			return nil, err
		}
		o.replayUpTo(decision{record, event})
		return o.facts(), nil
	})
}

package replay

import (
	"context"
	"errors"
	"maps"
	"sync"
	"sync/atomic"

	"github.com/backtrail/backtrail/schema"
)

// PolicyCache keeps compiled policies by their digest. It is safe for concurrent use.
type PolicyCache struct {
	mutex    sync.Mutex
	policies map[policyKey]*compiledPolicy
}

type policyKey struct {
	language schema.Language
	digest   string
}

type compiledPolicy struct {
	mutex  sync.Mutex
	policy Policy
	err    error
	// interrupted is set, and read without the mutex, if err depends on the machine.
	interrupted atomic.Bool
}

// maxCachedPolicies bounds a cache, which starts afresh when it is full.
const maxCachedPolicies = 256

// NewPolicyCache returns an empty cache.
func NewPolicyCache() *PolicyCache { return &PolicyCache{policies: map[policyKey]*compiledPolicy{}} }

// compile compiles a policy once. A failure is remembered too, unless ctx ended.
func (c *PolicyCache) compile(ctx context.Context, compiler Compiler, policy *schema.PolicyPublished, digest string) (Policy, error) {
	slot := c.slot(policyKey{policy.Language, digest})
	slot.mutex.Lock()
	defer slot.mutex.Unlock()
	if slot.policy == nil && slot.err == nil {
		compiled, err := compiler(ctx, policy)
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		slot.policy, slot.err = compiled, err
		slot.interrupted.Store(errors.Is(err, ErrInterrupted))
	}
	return slot.policy, slot.err
}

// ForgetInterrupted has the policies whose compilation ended in [ErrInterrupted] compiled again.
func (c *PolicyCache) ForgetInterrupted() {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	maps.DeleteFunc(c.policies, func(_ policyKey, slot *compiledPolicy) bool { return slot.interrupted.Load() })
}

func (c *PolicyCache) slot(key policyKey) *compiledPolicy {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.policies[key] == nil {
		if len(c.policies) >= maxCachedPolicies {
			clear(c.policies)
		}
		c.policies[key] = &compiledPolicy{}
	}
	return c.policies[key]
}

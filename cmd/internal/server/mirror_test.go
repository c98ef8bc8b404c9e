package server_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/backtrail/backtrail/cmd/testdata/served"
	"github.com/backtrail/backtrail/query/api"
	"github.com/backtrail/backtrail/schema"
)

const worldSize = 12

var mirrorWorlds = flag.Int("worlds", 6, "how many random graphs to check impact against lineage on")

// world writes a random graph whose names all start with a prefix. It has cycles, shared ids,
// missing parents, memories, contexts, equal times, no times, and decisions that cite nodes.
func world(t *testing.T, random *rand.Rand, prefix string) (lines string) {
	name := func(kind string, among int) string { return fmt.Sprint(prefix, kind, random.IntN(among)) }
	timed := random.IntN(4) > 0
	for i := range worldSize + 4 {
		node := &schema.Provenance{Kind: []schema.Kind{schema.KindFact, schema.KindMemory, schema.KindMemory, schema.KindAction}[random.IntN(4)]}
		if node.ID = fmt.Sprint(prefix, "n", i); i >= worldSize-1 {
			node.ID = name("n", worldSize-1) // so the last id is never recorded, and others are twice
		}
		if timed {
			node.Time = time.Unix(1e9+random.Int64N(6), 0)
		}
		for range random.IntN(3) {
			node.DerivedFrom = append(node.DerivedFrom, name([]string{"n", "n", "context"}[random.IntN(3)], []int{2, worldSize}[min(random.IntN(3), 1)]))
		}
		if random.IntN(4) == 0 {
			node.DerivedFrom = append(node.DerivedFrom, name("context", 2))
		}
		if random.IntN(3) == 0 {
			node.Joins = []string{name([]string{"context", "context", "n"}[random.IntN(3)], 2)}
		}
		switch node.Kind {
		case schema.KindAction:
			node.OperationID = name("op", worldSize)
		case schema.KindMemory:
			if node.SourceID = name("memory", 2); random.IntN(2) == 0 {
				node.DerivedFrom = nil
			}
		}
		encoded, err := schema.Marshal(node)
		check(t, err)
		lines += string(encoded) + "\n"
	}
	return lines + citations(prefix)
}

// lateWrite is a world in which a memory is written again before it is read, and that write is stored last.
func lateWrite(prefix string) (lines string) {
	for i := range worldSize - 1 {
		rest := `"kind":"fact"`
		if i < 3 {
			rest = fmt.Sprintf(`"kind":"memory","source_id":"%snote","time":"2026-01-0%dT00:00:00Z"`, prefix, []int{1, 3, 2}[i])
		}
		if i == 2 {
			rest += fmt.Sprintf(`,"derived_from":["%sn3"]`, prefix)
		}
		lines += fmt.Sprintf(`{"event":"provenance","id":"%sn%d",%s}`+"\n", prefix, i, rest)
	}
	return lines + citations(prefix)
}

// citations has a decision cite each node, so that every node's lineage is some operation's.
func citations(prefix string) (lines string) {
	for i := range worldSize {
		lines += fmt.Sprintf(`{"event":"security_decision","decision":"DENY","operation_id":"%sof%d","derived_from":["%[1]sn%[2]d"]}`+"\n", prefix, i)
	}
	return lines
}

// testImpactMirrorsLineage checks that A is in B's lineage exactly when B is in A's impact.
func testImpactMirrorsLineage(t *testing.T, b *served.Backtrail) {
	seed := rand.Uint64()
	random, c := rand.New(rand.NewPCG(seed, 0)), b.Owner(t, "mirror")
	worlds := make([]string, *mirrorWorlds)
	for w := range worlds {
		worlds[w] = world(t, random, fmt.Sprint(w, "/"))
	}
	worlds = append(worlds, lateWrite(fmt.Sprint(len(worlds), "/")))
	b.Put(t, "mirror", schema.Control, strings.Join(worlds, ""))
	inferred := 0
	for w, lines := range worlds {
		var operations []string
		for i := range worldSize {
			operations = append(operations, fmt.Sprint(w, "/op", i), fmt.Sprint(w, "/of", i))
		}
		influenced := map[string][]string{}
		for _, answer := range all(t, c.ExplainAll(t.Context(), api.Pin{}, operations)) {
			if answer.Explanation == nil {
				continue
			}
			for _, node := range answer.Explanation.Lineage.Nodes {
				influenced[node.ID] = append(influenced[node.ID], answer.OperationID)
			}
			for _, gap := range answer.Explanation.Gaps {
				if gap.ID == fmt.Sprint(w, "/n", worldSize-1) {
					influenced[gap.ID] = append(influenced[gap.ID], answer.OperationID)
				}
			}
			for _, edge := range answer.Explanation.Lineage.Edges {
				if edge.Inferred {
					inferred++
				}
			}
		}
		for i := range worldSize {
			id := fmt.Sprint(w, "/n", i)
			got, want := slices.Sorted(slices.Values(impact(t, c, from(api.FromNode, id)).operations)), slices.Sorted(slices.Values(influenced[id]))
			if !slices.Equal(got, want) {
				t.Fatalf("the impact of %s is %q, but it is in the lineage of %q, given:\n%s", id, got, want, lines)
			}
		}
	}
	if inferred == 0 {
		t.Errorf("the seed %d gave no inferred edge", seed)
	}
}

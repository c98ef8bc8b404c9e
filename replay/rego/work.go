package rego

import (
	"fmt"
	"math"
	"strconv"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/topdown"
)

const (
	// maxSteps bounds one evaluation. Steps are counted and not timed, so a
	// decision gets the same answer on a busy machine and an idle one.
	maxSteps = 2_000_000
	// stepsBetweenPauses is a few milliseconds of work.
	stepsBetweenPauses = 5000
	// A call's operands cost a step for so many bytes of text, and items of a collection.
	bytesInAStep, itemsInAStep = 512, 64
	// maxRange is the most numbers that one call of a built-in may list.
	maxRange = 1 << 20
)

var errTooMuchWork = fmt.Errorf("the policy passed the limit of %d steps", maxSteps)

// meter is a tracer that counts an evaluation's steps, and cancels it when none is left.
type meter struct {
	steps, pausedAt int
	cancel          topdown.Cancel
	pause           func()
}

func (*meter) Enabled() bool { return true }

func (*meter) Config() topdown.TraceConfig { return topdown.TraceConfig{} }

func (m *meter) TraceEvent(event topdown.Event) {
	m.steps++
	if expr, ok := event.Node.(*ast.Expr); ok && event.Op == topdown.EvalOp && expr.IsCall() && !expr.IsEquality() {
		for _, operand := range expr.Operands() {
			m.steps += cost(event.Plug(operand).Value)
		}
	}
	if m.spent() {
		m.cancel.Cancel()
	} else if m.steps-m.pausedAt >= stepsBetweenPauses {
		m.pausedAt = m.steps
		m.pause()
	}
}

func (m *meter) spent() bool { return m.steps > maxSteps }

// cost stands for the work that a built-in does on an operand, which leaves no trace.
func cost(operand ast.Value) int {
	switch value := operand.(type) {
	case ast.String:
		return len(value) / bytesInAStep
	case interface{ Len() int }:
		return value.Len() / itemsInAStep
	}
	return 0
}

// boundedRange takes two ends, and perhaps a step. What is no integer, the built-in itself will refuse.
func boundedRange(operands []*ast.Term) error {
	numbers := [3]float64{2: 1}
	for i, operand := range operands {
		if n, ok := operand.Value.(ast.Number); ok {
			numbers[i], _ = strconv.ParseFloat(string(n), 64) // one out of range is infinite
		}
	}
	if length := math.Abs(numbers[1]-numbers[0]) / max(numbers[2], 1); length >= maxRange || math.IsNaN(length) {
		return fmt.Errorf("the limit of a range is %d numbers", maxRange)
	}
	return nil
}

package agentlog

import (
	"github.com/backtrail/backtrail/ingest/internal/conversation"
	"github.com/backtrail/backtrail/schema"
)

// stepList collects the steps of a log that has one thread at a time and holds no step back.
type stepList struct {
	// at holds the session, the time and the setting of the line in hand.
	at    conversation.Step
	steps []conversation.Step
}

func (l *stepList) add(step conversation.Step) {
	step.Session, step.Time, step.Setting = l.at.Session, l.at.Time, l.at.Setting
	l.steps = append(l.steps, step)
}

// say adds a step of text, unless that is blank.
func (l *stepList) say(kind conversation.Kind, said string) {
	if said := content(said); said != nil {
		l.add(conversation.Step{Kind: kind, Content: said})
	}
}

func (l *stepList) context(said string, trust schema.TrustClass) {
	if said := content(said); said != nil {
		l.add(conversation.Step{Kind: conversation.Context, Trust: trust, Content: said})
	}
}

func (l *stepList) Lost() []conversation.Step {
	return []conversation.Step{{Kind: conversation.Missing, Session: l.at.Session}}
}

func (l *stepList) End() []conversation.Step { return nil }

package agentlog

import (
	"regexp"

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
	if step := contextStep(said, trust); step.Content != nil {
		l.add(step)
	}
}

// contextStep returns the step of text that an agent put before its model.
func contextStep(said string, trust schema.TrustClass) conversation.Step {
	return conversation.Step{Kind: conversation.Context, Trust: trust, Content: content(said), Shows: shownIn(said)}
}

// shownHeadings match the words with which agents introduce a file's text or a command's output.
var shownHeadings = []*regexp.Regexp{
	regexp.MustCompile(`The user selected the lines \d+ to \d+ from ([^\n]+):`),
	regexp.MustCompile(`Note: ([^\n]+?) was modified`),
	regexp.MustCompile(`(?s)<user_shell_command>\s*<command>(.*?)</command>`),
	regexp.MustCompile(`## Active file: ([^\n]+)\s+## Active selection`),
	regexp.MustCompile(`Content from @([^\n]+):`),
	regexp.MustCompile("(?s)I ran the following shell command:\\s*```\\w*\n(.*?)```"),
}

func shownIn(said string) (pathsAndCommands []string) {
	for _, heading := range shownHeadings {
		for _, found := range heading.FindAllStringSubmatch(said, -1) {
			pathsAndCommands = append(pathsAndCommands, found[1])
		}
	}
	return pathsAndCommands
}

func (l *stepList) Lost() []conversation.Step {
	return []conversation.Step{{Kind: conversation.Missing, Session: l.at.Session}}
}

func (l *stepList) End() []conversation.Step { return nil }

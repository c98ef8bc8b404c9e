package agentlog

import (
	"regexp"
	"strings"

	"github.com/backtrail/backtrail/ingest/internal/conversation"
	"github.com/backtrail/backtrail/schema"
)

// This file knows the fixed words in which Claude Code speaks in the user's role.

const claudeInterrupted = "[Request interrupted by user"

// claudeFailures match from the start, so that a tool's output which quotes one changes nothing.
var claudeFailures = []struct {
	words   *regexp.Regexp
	outcome conversation.Outcome
}{
	{regexp.MustCompile(`^The user doesn['’]t want to (proceed with this tool use|take this action)`), conversation.RefusedByPerson},
	{regexp.MustCompile(`^(Permission for this tool use was denied|User rejected |The agent proposed a plan that was rejected)`), conversation.RefusedByPerson},
	{regexp.MustCompile(`^(Hook )?(PreToolUse(:\S+)? (hook |\[|denied)|\S+ operation blocked by hook|Blocked by hook|Permission denied by hook)`), conversation.RefusedByHook},
	{regexp.MustCompile(`(?s)^Permission (to (use|read|edit|write) .*has been (auto-)?denied|for this action has been denied)`), conversation.RefusedByPolicy},
	{regexp.MustCompile(`^<tool_use_error>File is [^\n]* by your permission settings`), conversation.RefusedByPolicy},
	{regexp.MustCompile(`^(<tool_use_error>(InputValidationError|(Error: )?No such tool available): |Tool permission request failed)`), conversation.NotRun},
	{regexp.MustCompile(`^Claude requested permissions to .*but you haven['’]t granted it|^This (Bash )?command (requires approval|contains multiple operations)`), conversation.RefusedByPolicy},
	{regexp.MustCompile(`^<tool_use_error>(Sibling tool call errored|Cancelled: parallel tool call)`), conversation.NotRun},
	{regexp.MustCompile(`^\[Request interrupted by user for tool use\]`), conversation.NotRun},
}

var (
	claudeFeedback = regexp.MustCompile(`(?s)the user said:\n(.*)`)
	// claudeClarify is the feedback that Claude Code itself writes, of the model's own questions.
	claudeClarify = regexp.MustCompile(`^The user (wants to clarify|has indicated)`)
)

// claudeFailure returns what an error result says became of its call, and what
// the person typed if they refused it.
func claudeFailure(said string) (_ conversation.Outcome, typed string) {
	said = strings.TrimPrefix(said, "Error: ")
	for _, failure := range claudeFailures {
		if !failure.words.MatchString(said) {
			continue
		}
		found := claudeFeedback.FindStringSubmatch(said)
		if failure.outcome == conversation.RefusedByPerson && found != nil && !claudeClarify.MatchString(found[1]) {
			typed, _, _ = strings.Cut(found[1], "\n\n<system-reminder>")
		}
		return failure.outcome, typed
	}
	return conversation.Failed, ""
}

// claudeTags gives the trust in the text of each tag that Claude Code adds to a message.
var claudeTags = map[string]schema.TrustClass{
	"local-command-caveat": schema.TrustVerifiedInternal,
	"local-command-stdout": schema.TrustVerifiedInternal,
	"local-command-stderr": schema.TrustVerifiedInternal,
	"ide_opened_file":      schema.TrustVerifiedInternal,
	"ide_selection":        schema.TrustVerifiedInternal,
	"ide_diagnostics":      schema.TrustVerifiedInternal,

	"system-reminder":         schema.TrustUnknown,
	"bash-stdout":             schema.TrustUnknown,
	"bash-stderr":             schema.TrustUnknown,
	"bash-notification":       schema.TrustUnknown,
	"task-notification":       schema.TrustUnknown,
	"agent-notification":      schema.TrustUnknown,
	"teammate-message":        schema.TrustUnknown,
	"channel":                 schema.TrustUnknown,
	"session-start-hook":      schema.TrustUnknown,
	"user-prompt-submit-hook": schema.TrustUnknown,
}

var (
	openingTag = regexp.MustCompile(`<([a-z][\w-]*)[ >]`)
	leadingTag = regexp.MustCompile(`^<([a-z]+(?:[-_]\w+)+)[\s>]`)
	typedTag   = regexp.MustCompile(`^(command-\w+|bash-input|user-memory-input|pasted_content)$`)
	// claudeCommand matches the parts of a slash command or a shell command that a person typed.
	claudeCommand = regexp.MustCompile(`(?s)\s*<(?:command-message>.*?</command-message|(?:command-name|command-args|bash-input)>(.*?)</(?:command-name|command-args|bash-input))>`)
	// claudeVoice matches whole messages that Claude Code writes with no tag and no mark.
	claudeVoice   = regexp.MustCompile(`^(\[Request interrupted by user|Caveat: The messages below were generated)`)
	claudeRelayed = regexp.MustCompile(`^(This session is being continued from a previous conversation|\w+ hook feedback:|` +
		`<(task-notification|agent-notification|bash-notification|teammate-message|channel)[ >])`)
)

// claudePrompt splits a message in the user's role into what a person typed and what was added to it.
//
// All from the first added tag to the last closing one counts as added, because
// the text in a tag could close it early and go on in the person's name.
func claudePrompt(said string) (steps []conversation.Step) {
	if trimmed := strings.TrimSpace(said); claudeVoice.MatchString(trimmed) || claudeRelayed.MatchString(trimmed) || isTagged(trimmed) {
		return claudeInjected(trimmed)
	}
	start, end, trust := claudeAdded(said)
	if start < end {
		steps = append(steps, contextStep(said[start:end], trust))
		said = strings.TrimSpace(said[:start] + said[end:])
	}
	if strings.HasPrefix(said, "<command-") || strings.HasPrefix(said, "<bash-input>") {
		said = strings.TrimSpace(claudeCommand.ReplaceAllString(said, " $1"))
	}
	if typed := content(said); typed != nil {
		steps = append(steps, conversation.Step{Kind: conversation.Request, Content: typed})
	}
	return steps
}

// isTagged reports whether a message starts with a known tag that is never closed, or is
// all inside one that is named as Claude Code names its own, since releases keep adding them.
func isTagged(said string) bool {
	found := leadingTag.FindStringSubmatch(said)
	if found == nil || typedTag.MatchString(found[1]) {
		return false
	}
	closing := "</" + found[1] + ">"
	if _, known := claudeTags[found[1]]; known {
		return !strings.Contains(said, closing)
	}
	return strings.HasSuffix(said, closing)
}

// claudeAdded returns the span of a message that tags cover, and the lowest trust among them.
func claudeAdded(said string) (start, end int, trust schema.TrustClass) {
	start, trust = len(said), schema.TrustVerifiedInternal
	seen := map[string]bool{}
	for _, at := range openingTag.FindAllStringSubmatchIndex(said, -1) {
		name := said[at[2]:at[3]]
		class, known := claudeTags[name]
		if !known || seen[name] {
			continue
		}
		seen[name] = true
		if closing := strings.LastIndex(said, "</"+name+">"); closing > at[0] {
			start, end = min(start, at[0]), max(end, closing+len("</"+name+">"))
			if class.Untrusted() {
				trust = class
			}
		}
	}
	return start, end, trust
}

// claudeInjected returns the step of a message of which no part was typed.
func claudeInjected(said string) []conversation.Step {
	step := contextStep(said, "")
	start, end, trust := claudeAdded(said)
	switch {
	case step.Content == nil:
		return nil
	case strings.HasPrefix(said, "This session is being continued"):
		step.Kind = conversation.Summary
	case claudeVoice.MatchString(said):
		step.Trust = schema.TrustVerifiedInternal
	case start == 0 && end == len(said):
		step.Trust = trust
	}
	return []conversation.Step{step}
}

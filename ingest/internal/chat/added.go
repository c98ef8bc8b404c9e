package chat

import (
	"regexp"
	"strings"

	"github.com/backtrail/backtrail/ingest/internal/conversation"
	"github.com/backtrail/backtrail/ingest/toolset"
)

var (
	// summaryStart matches how the summaries of LangChain, LangMem, Strands and the Claude Agent SDK begin.
	summaryStart = regexp.MustCompile(`^(Here is a summary of the conversation to date|Summary of (the )?conversation (so far|earlier)|` +
		`You are in the middle of a conversation that has been summarized|## Conversation Summary\n|` +
		`This session is being continued from a previous conversation)`)
	// addedText runs to the last closing tag, because the text in a tag could close it early.
	addedText = regexp.MustCompile(`(?s)<` + addedTags + `>.*</` + addedTags + `>`)
)

const addedTags = `(?:system-reminder|tool_response|tool_result|function_results)`

// withoutAdded takes out of the person's requests what a program wrote in their name.
func withoutAdded(steps []step) (split []step) {
	for _, s := range steps {
		add := func(kind conversation.Kind, words string) {
			part := s
			if part.Kind, part.Content = kind, nil; words != "" {
				part.Content = toolset.Text(words)
			}
			split = append(split, part)
		}
		var words string
		if s.Kind == conversation.Request {
			words, _ = text(s.Content)
		}
		switch at := addedText.FindStringIndex(words); {
		case summaryStart.MatchString(words):
			add(conversation.Missing, "")
			add(conversation.Summary, words)
		case at != nil:
			add(conversation.Other, words[at[0]:at[1]])
			if typed := strings.TrimSpace(words[:at[0]] + words[at[1]:]); typed != "" {
				add(conversation.Request, typed)
			}
		default:
			split = append(split, s)
		}
	}
	return split
}

package chat

import "github.com/go-json-experiment/json/jsontext"

// bedrockBlock reads a block of Bedrock's Converse, which is named by its one member.
func (r *reader) bedrockBlock(o object) (parts []step, ok bool) {
	if use := objectOf(o["toolUse"]); use != nil {
		parts = []step{called(use.word("toolUseId"), use.word("name"), use["input"])}
	} else if result := objectOf(o["toolResult"]); result != nil {
		parts = []step{returned(result.word("toolUseId"), "", result.word("status").lower() == "error", r.words(result["content"]))}
	} else if words, isText := bedrockWords(o); isText {
		parts = spoken(words)
	} else {
		return nil, false
	}
	r.shows(bedrock)
	return parts, true
}

// bedrockWords returns what a block of text, reasoning or data says.
func bedrockWords(o object) (jsontext.Value, bool) {
	switch {
	case o.has("type"):
		return nil, false
	case o.has("cachePoint"):
		return nil, true
	case o.has("reasoningContent"):
		return objectOf(objectOf(o["reasoningContent"])["reasoningText"])["text"], true
	case objectOf(o["guardContent"]).has("text"):
		return objectOf(objectOf(o["guardContent"])["text"])["text"], true
	}
	others := 0
	for name := range o {
		if o.has(name) && name != "thought" && name != "thoughtSignature" { // Gemini's text has these
			others++
		}
	}
	return o.first("text", "json"), others == 1 && o.has("text", "json")
}

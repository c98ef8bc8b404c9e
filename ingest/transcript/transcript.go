package transcript

import (
	"github.com/backtrail/backtrail/ingest/internal/chat"
	"github.com/backtrail/backtrail/ingest/toolset"
)

// Convert returns the events of one transcript in the order of its messages,
// each as one line of JSON. A transcript without a session_id is named by stem,
// the name of its file less the extension, and a digest. Warnings go to tools,
// and secrets are kept. After an error there are no events, as a lost message
// could renumber calls.
func Convert(data []byte, stem string, tools *toolset.Builder) ([][]byte, error) {
	transcript, err := chat.Read(data, stem, tools)
	if err != nil {
		return nil, err
	}
	events, err := transcript.Events(nil)
	if err != nil {
		return nil, err
	}
	return events, nil
}

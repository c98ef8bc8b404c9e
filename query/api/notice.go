package api

import (
	"strconv"
	"strings"
)

// NoticeHeader is set once for each [Notice] of an answer or a refusal.
const NoticeHeader = "Backtrail-Notice"

// Notice says why an answer may be incomplete or out of date.
type Notice struct {
	// Kind is a lower-case name for programs. More kinds may be added.
	Kind string
	// Message is a whole sentence for people.
	Message string
}

// NoticeOutdated is the kind of notice which says that stored verdicts are still to be judged again.
const NoticeOutdated = "outdated_verdicts"

// The kinds of notice about lost events.
const (
	// NoticeDamaged says that the store has lost rows, or contradicts a checkpoint.
	NoticeDamaged = "damaged"
	// NoticeStreamBroken says that the stream has lost messages, and that ingest has stopped.
	NoticeStreamBroken = "stream_broken"
	// NoticeLossAccepted says that an operator has accepted one of those in the past.
	NoticeLossAccepted = "loss_accepted"
)

// Header returns the notice as a header's value: the kind, a space, and the message in quotes.
func (n Notice) Header() string { return n.Kind + " " + strconv.QuoteToASCII(n.Message) }

// ParseNotice reads a header's value. A message that is not in quotes is kept as it is.
func ParseNotice(header string) Notice {
	kind, message, _ := strings.Cut(header, " ")
	if plain, err := strconv.Unquote(message); err == nil {
		message = plain
	}
	return Notice{Kind: kind, Message: message}
}

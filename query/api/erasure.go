package api

import "time"

// EraseRequest chooses events in exactly one way. An event is chosen if it meets any of the values.
type EraseRequest struct {
	Events     []string `json:"events,omitempty" maxItems:"10000" doc:"The ids of events."`
	Sessions   []string `json:"sessions,omitempty" maxItems:"1000" doc:"Agent sessions, with the events of their operations that name no session."`
	Principals []string `json:"principals,omitempty" maxItems:"100" doc:"Events with this principal or on_behalf_of."`
	Texts      []string `json:"texts,omitempty" maxItems:"100" doc:"Events that hold this text, found as by search. It needs the payloads scope."`
	Expired    bool     `json:"expired,omitzero" doc:"Events that are older than the server's retention settings allow."`

	Whole  bool   `json:"whole,omitzero" doc:"Erase envelopes too, not only content and input."`
	DryRun bool   `json:"dry_run,omitzero" doc:"Say what would be erased, and erase nothing."`
	Reason string `json:"reason,omitzero" maxLength:"4096" doc:"Why. It is kept in the ledger, and required unless this is a dry run."`
}

// Erasure is the receipt for an erasure.
type Erasure struct {
	// ID is empty if nothing was ordered: in a dry run, or if nothing was left to erase.
	ID     string    `json:"id,omitzero"`
	DryRun bool      `json:"dry_run"`
	Time   time.Time `json:"time"`
	// By is the way in which events were chosen. The values are never kept.
	By      string `json:"by"`
	AskedBy string `json:"asked_by"`
	Reason  string `json:"reason"`

	// Erased is Payloads plus Whole. Quarantined counts those of Whole that were in quarantine.
	Erased      uint64    `json:"erased"`
	Payloads    Positions `json:"payloads"`
	Whole       Positions `json:"whole"`
	Quarantined uint64    `json:"quarantined"`

	// Held is what the holds in Holds kept from it, and Unerasable what has the
	// text where nothing can be erased. Only the answer to the request has them.
	Held       Positions `json:"held"`
	Holds      []string  `json:"holds"`
	Unerasable Positions `json:"unerasable"`
	// Quoting is the events whose source_id was left quoting the arguments of a chosen call.
	// Only the answer to the request has its Ranges.
	Quoting Positions `json:"quoting"`

	// Complete is set once what was erased is in no table, part or stream file.
	Complete bool        `json:"complete"`
	Remains  []Remainder `json:"remains"`

	// PayloadsWithheld is set if the reason was left out for want of the payloads scope.
	PayloadsWithheld bool `json:"payloads_withheld,omitzero"`
}

// ErasureRef names an order that erased some of the events behind an answer.
type ErasureRef struct {
	ID string `json:"erasure_id"`
	// Time is when it was ordered.
	Time time.Time `json:"time"`
	// Payloads and Whole count the answer's events that lost their payload, and everything.
	Payloads int `json:"payloads"`
	Whole    int `json:"whole"`
}

// Positions is a set of positions of the ledger.
type Positions struct {
	Count uint64 `json:"count"`
	// Ranges holds the first and the last of each run.
	Ranges [][2]uint64 `json:"ranges"`
}

// Remainder is something that an erasure leaves.
type Remainder struct {
	// Where is "ledger", "clickhouse", "stream" or "outside".
	Where string `json:"where"`
	What  string `json:"what"`
	// Pending is set if the erasure is not complete until this is gone.
	Pending bool `json:"pending"`
}

// ReceiptRequest asks for the receipt of one erasure.
type ReceiptRequest struct {
	ID string `json:"id" minLength:"1"`
}

// HoldScope covers the events that meet every condition that is set, and with none the whole tenant.
type HoldScope struct {
	Event     string    `json:"event,omitzero" maxLength:"1024"`
	Session   string    `json:"session,omitzero" maxLength:"1024"`
	Principal string    `json:"principal,omitzero" maxLength:"1024"`
	Since     time.Time `json:"since,omitzero"`
	Until     time.Time `json:"until,omitzero"`
}

// HoldRequest places a hold.
type HoldRequest struct {
	Scope  HoldScope `json:"scope"`
	Reason string    `json:"reason" maxLength:"4096"`
}

// ReleaseRequest ends a hold.
type ReleaseRequest struct {
	ID     string `json:"id" minLength:"1"`
	Reason string `json:"reason" maxLength:"4096"`
}

// HoldsRequest asks for the holds in force.
type HoldsRequest struct {
	All bool `query:"all" doc:"Include the holds that were released."`
}

// Hold keeps events, past and future, from erasure and retention.
type Hold struct {
	ID      string    `json:"id"`
	Time    time.Time `json:"time"`
	AskedBy string    `json:"asked_by"`
	// Scope is null and Reason empty if they were erased after the release, or are withheld.
	Scope  *HoldScope `json:"scope"`
	Reason string     `json:"reason"`
	// Released is null while the hold is in force.
	Released         *time.Time `json:"released"`
	PayloadsWithheld bool       `json:"payloads_withheld,omitzero"`
}

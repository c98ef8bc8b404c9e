// Package table lays events out in columns, and writes them as CSV or Parquet.
package table

import (
	"encoding/base64"
	"time"

	"github.com/backtrail/backtrail/internal/ledger/arguments"
	"github.com/backtrail/backtrail/query/api"
	"github.com/backtrail/backtrail/schema"
)

// Row is one position of the ledger. What an event lacks is empty, and null in Parquet.
type Row struct {
	Position      uint64    `parquet:"position,delta"`
	ID            string    `parquet:"id,optional"`
	Event         string    `parquet:"event,optional,dict"`
	Time          time.Time `parquet:"time,timestamp(nanosecond)"`
	Received      time.Time `parquet:"received,timestamp(nanosecond)"`
	Role          string    `parquet:"role,dict"`
	Producer      string    `parquet:"producer,dict"`
	SessionID     string    `parquet:"session_id,optional"`
	OperationID   string    `parquet:"operation_id,optional"`
	Principal     string    `parquet:"principal,optional"`
	OnBehalfOf    string    `parquet:"on_behalf_of,optional"`
	Decision      string    `parquet:"decision,optional,dict"`
	Mode          string    `parquet:"mode,optional,dict"`
	Capability    string    `parquet:"capability,optional"`
	Resource      string    `parquet:"resource,optional"`
	PolicyVersion string    `parquet:"policy_version,optional"`
	SourceID      string    `parquet:"source_id,optional"`
	Erased        string    `parquet:"erased,optional,dict"`
	Withheld      bool      `parquet:"payloads_withheld"`
	Quarantine    string    `parquet:"quarantine,optional"`
	// JSON is the event as it was received, and RawBase64 the bytes of what is quarantined.
	JSON      string `parquet:"json,optional"`
	RawBase64 string `parquet:"raw_base64,optional"`
}

// RowOf lays out a record. All that may be payload is taken from shown.
func RowOf(record *schema.Record, shown api.Event) Row {
	row := Row{
		Position: record.Position, ID: shown.ID, Time: record.Time(), Received: shown.Received, Role: string(record.Role), Producer: record.Producer,
		Erased: shown.Erased, Withheld: shown.PayloadsWithheld, Quarantine: shown.Reason,
		JSON: string(shown.Event), RawBase64: base64.StdEncoding.EncodeToString(shown.Raw),
	}
	if record.Event == nil {
		return row
	}
	common := record.Event.Common()
	row.Event, row.SessionID, row.OperationID = string(common.Type), common.SessionID, common.OperationID
	row.Principal, row.OnBehalfOf = common.Principal, common.OnBehalfOf
	switch e := record.Event.(type) {
	case *schema.SecurityDecision:
		row.Decision, row.Mode, row.Capability, row.Resource, row.PolicyVersion = string(e.Decision), string(e.Mode), e.RequestedCapability, e.Resource, e.PolicyVersion
	case *schema.Provenance:
		row.Capability, row.Resource, row.SourceID = e.Operation, e.Resource, e.SourceID
		if shown.PayloadsWithheld {
			row.SourceID = arguments.Mask(e.SourceID)
		}
	case *schema.CapabilityGranted:
		row.Capability, row.Resource = e.Operation, e.Resource
	case *schema.Approval:
		row.Resource, row.PolicyVersion = e.Resource, e.PolicyVersion
	case *schema.Execution:
		row.Resource = e.Resource
	case *schema.Signal:
		row.Resource = e.Resource
	case *schema.PolicyPublished:
		row.PolicyVersion = e.PolicyVersion
	case *schema.PolicyActivated:
		row.Mode, row.PolicyVersion = string(e.Mode), e.PolicyVersion
	}
	return row
}

// Package ocsf describes decisions and findings in the Open Cybersecurity Schema Framework, version 1.8.0.
package ocsf

import "github.com/backtrail/backtrail/query/internal/verdict"

const schemaVersion = "1.8.0"

// Event is an API Activity or a Detection Finding, with the security_control profile.
type Event struct {
	CategoryUID  int    `json:"category_uid"`
	CategoryName string `json:"category_name"`
	ClassUID     int    `json:"class_uid"`
	ClassName    string `json:"class_name"`
	ActivityID   int    `json:"activity_id"`
	ActivityName string `json:"activity_name"`
	TypeUID      int    `json:"type_uid"`
	// Time is in milliseconds since 1970.
	Time       int64    `json:"time"`
	SeverityID int      `json:"severity_id"`
	Severity   string   `json:"severity"`
	Message    string   `json:"message"`
	Metadata   metadata `json:"metadata"`

	ActionID      int        `json:"action_id"`
	Action        string     `json:"action"`
	DispositionID int        `json:"disposition_id"`
	Disposition   string     `json:"disposition"`
	Policy        *policy    `json:"policy,omitzero"`
	Resources     []resource `json:"resources,omitzero"`

	Actor        *actor    `json:"actor,omitzero"`
	API          *call     `json:"api,omitzero"`
	SrcEndpoint  *endpoint `json:"src_endpoint,omitzero"`
	StatusCode   string    `json:"status_code,omitzero"`
	StatusDetail string    `json:"status_detail,omitzero"`
	RawData      string    `json:"raw_data,omitzero"`

	FindingInfo  *findingInfo `json:"finding_info,omitzero"`
	Evidences    []evidence   `json:"evidences,omitzero"`
	RiskScore    *uint8       `json:"risk_score,omitzero"`
	StatusID     int          `json:"status_id,omitzero"`
	Status       string       `json:"status,omitzero"`
	ConfidenceID int          `json:"confidence_id,omitzero"`
	Confidence   string       `json:"confidence,omitzero"`
	Comment      string       `json:"comment,omitzero"`
	IsAlert      bool         `json:"is_alert"`

	Unmapped unmapped `json:"unmapped"`
}

type metadata struct {
	Version          string   `json:"version"`
	Product          product  `json:"product"`
	Profiles         []string `json:"profiles"`
	UID              string   `json:"uid"`
	TenantUID        string   `json:"tenant_uid"`
	CorrelationUID   string   `json:"correlation_uid"`
	OriginalEventUID string   `json:"original_event_uid,omitzero"`
	LoggedTime       int64    `json:"logged_time,omitzero"`
}

type product struct {
	Name       string `json:"name"`
	VendorName string `json:"vendor_name"`
	Version    string `json:"version"`
}

type policy struct {
	UID       string `json:"uid"`
	Version   string `json:"version,omitzero"`
	IsApplied bool   `json:"is_applied"`
}

type resource struct {
	Name string `json:"name"`
}

type actor struct {
	User    *named `json:"user,omitzero"`
	Session *named `json:"session,omitzero"`
	AppName string `json:"app_name,omitzero"`
}

type named struct {
	UID string `json:"uid"`
}

type call struct {
	Operation string `json:"operation"`
	Request   named  `json:"request"`
}

type endpoint struct {
	SvcName string `json:"svc_name"`
}

type findingInfo struct {
	UID           string   `json:"uid"`
	Title         string   `json:"title"`
	Desc          string   `json:"desc"`
	Types         []string `json:"types"`
	Analytic      analytic `json:"analytic"`
	RelatedEvents []named  `json:"related_events,omitzero"`
}

type analytic struct {
	Name   string `json:"name"`
	Desc   string `json:"desc,omitzero"`
	TypeID int    `json:"type_id"`
	Type   string `json:"type"`
}

type evidence struct {
	Actor *actor `json:"actor,omitzero"`
	API   *call  `json:"api"`
}

// unmapped is what OCSF has no place for.
type unmapped struct {
	Position   uint64          `json:"position"`
	OnBehalfOf string          `json:"on_behalf_of,omitzero"`
	Erased     string          `json:"erased,omitzero"`
	AsOf       uint64          `json:"as_of,omitzero"`
	Gaps       uint32          `json:"gaps,omitzero"`
	Review     *verdict.Review `json:"review,omitzero"`
	// OutcomeUnknown is set if an erased event may have been the operation's only execution.
	OutcomeUnknown bool `json:"outcome_unknown,omitzero"`
}

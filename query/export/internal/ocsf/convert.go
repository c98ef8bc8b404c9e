package ocsf

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/backtrail/backtrail/query/internal/verdict"
	"github.com/backtrail/backtrail/replay"
	"github.com/backtrail/backtrail/schema"
)

// Source says where events come from.
type Source struct {
	// Ledger is the origin of its checkpoints, and AsOf its size.
	Ledger, Tenant string
	AsOf           uint64
	// Version is Backtrail's.
	Version string
}

// term is a member of one of OCSF's enumerations.
type term struct {
	id      int
	caption string
}

func (t term) both() (int, string) { return t.id, t.caption }

// Activity is what happened to a finding.
type Activity term

// The activities of a finding.
var (
	Create = Activity{1, "Create"}
	Update = Activity{2, "Update"}
	Close  = Activity{3, "Close"}
)

// outcome is an action and its disposition.
type outcome struct{ action, disposition term }

var (
	allowed  = outcome{term{1, "Allowed"}, term{1, "Allowed"}}
	denied   = outcome{term{2, "Denied"}, term{2, "Blocked"}}
	logged   = outcome{term{3, "Observed"}, term{17, "Logged"}}
	detected = outcome{term{3, "Observed"}, term{15, "Detected"}}
	unknown  = outcome{term{0, "Unknown"}, term{0, "Unknown"}}

	informational = term{1, "Informational"}
	low           = term{2, "Low"}
	severities    = map[replay.Severity]term{replay.High: {4, "High"}, replay.Medium: {3, "Medium"}, replay.Exposure: low}
	rules         = replay.Rules()
)

func (s Source) event(category, class, activity, severity term, o outcome, uid, operationID string) Event {
	e := Event{TypeUID: class.id*100 + activity.id, Metadata: metadata{
		Version: schemaVersion, Product: product{"Backtrail", "Backtrail", s.Version}, Profiles: []string{"security_control"},
		UID: uid, TenantUID: s.Tenant, CorrelationUID: operationID,
	}}
	e.CategoryUID, e.CategoryName = category.both()
	e.ClassUID, e.ClassName = class.both()
	e.ActivityID, e.ActivityName = activity.both()
	e.SeverityID, e.Severity = severity.both()
	e.ActionID, e.Action = o.action.both()
	e.DispositionID, e.Disposition = o.disposition.both()
	return e
}

// Decision returns the API Activity of a gate's answer. raw is as much of the event as may be shown.
// A denial is not called blocked if the operation's outcome is unknown.
func (s Source) Decision(record *schema.Record, d *schema.SecurityDecision, raw []byte, outcomeUnknown bool) Event {
	o, severity := denied, low
	if d.Mode == schema.Shadow {
		o, severity = logged, informational
	} else if d.Decision == schema.Allow {
		o, severity = allowed, informational
	} else if outcomeUnknown {
		o.disposition = unknown.disposition
	}
	e := s.event(term{6, "Application Activity"}, term{6003, "API Activity"}, term{99, "Authorize"}, severity, o,
		fmt.Sprintf("%s/%d", s.Ledger, record.Position), d.OperationID)
	e.Time, e.Metadata.LoggedTime, e.Metadata.OriginalEventUID = record.Time().UnixMilli(), record.Received.UnixMilli(), record.ID
	e.API, e.SrcEndpoint, e.Resources = callOf(d.RequestedCapability, d.OperationID), &endpoint{record.Producer}, resourcesOf(d.Resource)
	e.Actor = cmp.Or(actorOf(d.Principal, d.SessionID), &actor{AppName: "unknown"})
	e.Policy = &policy{UID: d.PolicyID, Version: d.PolicyVersion, IsApplied: d.Mode != schema.Shadow}
	e.Message, e.StatusCode, e.StatusDetail, e.RawData = string(d.Decision)+" "+e.API.Operation, string(d.Decision), d.Reason, string(raw)
	e.Unmapped = unmapped{Position: record.Position, OnBehalfOf: d.OnBehalfOf, OutcomeUnknown: outcomeUnknown}
	if record.Erased == schema.PayloadErased {
		e.Unmapped.Erased = "payload"
	}
	return e
}

// Finding returns a Detection Finding. Its finding_info.uid is the same in every export.
func (s Source) Finding(activity Activity, v *verdict.Exported, f replay.Finding) Event {
	o := detected
	if v.Blocked {
		o = denied
	} else if v.OutcomeUnknown {
		o = unknown
	}
	uid := fmt.Sprintf("%s/%s/%s", s.Ledger, v.OperationID, f.Code)
	e := s.event(term{2, "Findings"}, term{2004, "Detection Finding"}, term(activity), severities[f.Severity], o, fmt.Sprintf("%s@%d", uid, s.AsOf), v.OperationID)
	e.Time, e.Message, e.Resources = v.Time.UnixMilli(), f.Message, resourcesOf(v.Resource)
	e.RiskScore = new(v.Score)
	e.Evidences = []evidence{{actorOf(v.Principal, v.SessionID), callOf(v.Operation, v.OperationID)}}
	e.Unmapped = unmapped{Position: v.Position, AsOf: s.AsOf, Gaps: v.Gaps, OutcomeUnknown: v.OutcomeUnknown}
	e.FindingInfo = &findingInfo{UID: uid, Title: string(f.Code), Desc: f.Message, Types: []string{string(f.Code)}, Analytic: analytic{Name: string(f.Code), TypeID: 1, Type: "Rule"}}
	if at := slices.IndexFunc(rules, func(rule replay.Rule) bool { return rule.Code == f.Code }); at >= 0 {
		e.FindingInfo.Analytic.Desc = rules[at].Meaning
	}
	for _, id := range f.Evidence {
		e.FindingInfo.RelatedEvents = append(e.FindingInfo.RelatedEvents, named{id})
	}
	if e.ConfidenceID, e.Confidence = 3, "High"; f.Uncertain {
		e.ConfidenceID, e.Confidence = 1, "Low"
	}
	if e.StatusID, e.Status = 1, "New"; activity == Close {
		e.StatusID, e.Status = 4, "Resolved"
	}
	e.IsAlert = f.Severity == replay.High && !v.Blocked && activity != Close
	if r := v.FindingReviews[f.Code]; r != nil && activity != Close {
		e.Unmapped.Review, e.Comment = r, r.Note
		if e.StatusID, e.Status = 2, "In Progress"; r.As != schema.Incident {
			e.StatusID, e.Status, e.IsAlert = 3, "Suppressed", false
		}
	}
	return e
}

func callOf(operation, id string) *call { return &call{cmp.Or(operation, "unknown"), named{id}} }

func resourcesOf(name string) []resource {
	if name == "" {
		return nil
	}
	return []resource{{name}}
}

func actorOf(principal, session string) *actor {
	if principal == "" && session == "" {
		return nil
	}
	return &actor{User: namedIf(principal), Session: namedIf(session)}
}

func namedIf(uid string) *named {
	if uid == "" {
		return nil
	}
	return &named{uid}
}

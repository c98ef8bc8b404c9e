package prov

import (
	"cmp"

	"github.com/backtrail/backtrail/query/internal/verdict"
	"github.com/backtrail/backtrail/schema"
)

// Add takes in a record. Those that are no part of a lineage, or have no authority, add nothing.
func (d *Document) Add(record *schema.Record) {
	if record.Event == nil || record.Forged() {
		return
	}
	switch e := record.Event.(type) {
	case *schema.Provenance:
		d.addNode(record, e)
	case *schema.SecurityDecision:
		d.describe(record, entity{Type: typeOf("bt:decision"), Label: e.RequestedCapability, Result: string(e.Decision), Mode: string(e.Mode)}, e.DerivedFrom)
		if e.Mode != schema.Shadow {
			d.use(record)
			d.associate(record, d.policy(e.PolicyID, e.PolicyVersion))
		}
	case *schema.Approval:
		d.attribute(record, d.describe(record, entity{Type: typeOf("bt:approval"), Result: string(e.Result)}, nil))
		d.use(record)
	case *schema.Verification:
		d.attribute(record, d.describe(record, entity{Type: typeOf("bt:verification"), Result: string(e.Result)}, append([]string{e.Subject}, e.DerivedFrom...)))
		d.use(record)
	case *schema.Refusal:
		d.describe(record, entity{Type: typeOf("bt:refusal"), Label: e.By}, nil)
		d.use(record)
	case *schema.Execution:
		a, at := d.activity(e.OperationID), record.Time()
		if a.StartTime.IsZero() || at.Before(a.StartTime) {
			a.StartTime = at
		}
		if at.After(a.EndTime) {
			a.EndTime = at
		}
	}
}

func (d *Document) addNode(record *schema.Record, e *schema.Provenance) {
	node := d.describe(record, entity{
		Type: typeOf(name("bt", string(e.Kind))), Label: cmp.Or(e.SourceID, e.Operation), SourceID: e.SourceID,
		TrustClass: string(e.TrustClass), DataClass: string(e.DataClass), ContentHash: e.ContentHash,
	}, e.DerivedFrom)
	d.attribute(record, node)
	for _, id := range e.Joins {
		collection := d.cite(id)
		if joined := d.Entities[collection]; joined.Absent {
			*joined = entity{Type: typeOf("prov:Collection")}
		}
		d.Memberships.add(relation{Collection: collection, Entity: node})
	}
	if e.Kind == schema.KindAction && e.OperationID != "" {
		d.use(record)
		d.associate(record, "")
		d.activity(e.OperationID).Label, d.activity(e.OperationID).Resource = e.Operation, e.Resource
	}
}

// cite returns the name of an event's entity, which is absent until it is described.
func (d *Document) cite(id string) string {
	cited := name("event", id)
	if d.Entities[cited] == nil {
		d.Entities[cited] = &entity{Absent: true}
	}
	return cited
}

// describe fills in a record's entity, and returns its name.
func (d *Document) describe(record *schema.Record, described entity, parents []string) string {
	own := d.cite(record.ID)
	e := d.Entities[own]
	if len(e.Positions) == 0 {
		*e = described
		e.Time, e.Role, e.Producer = record.Time(), string(record.Role), record.Producer
		e.SessionID, e.Erased = record.Event.Common().SessionID, record.Erased == schema.PayloadErased
	}
	e.Positions = append(e.Positions, record.Position)
	for _, parent := range parents {
		if parent != "" {
			d.Derivations.add(relation{Generated: own, Used: d.cite(parent)})
		}
	}
	return own
}

func (d *Document) activity(operationID string) *activity {
	own := name("operation", operationID)
	if d.Activities[own] == nil {
		d.Activities[own] = &activity{Type: typeOf("bt:operation")}
	}
	return d.Activities[own]
}

// agent returns the name of a principal, which may be empty.
func (d *Document) agent(principal string) string {
	if principal == "" {
		return ""
	}
	d.Agents[name("principal", principal)] = agent{principal}
	return name("principal", principal)
}

func (d *Document) policy(id, version string) string {
	if version == "" {
		return ""
	}
	own := name("policy", id) + "/" + name("", version)[1:]
	d.Entities[own] = &entity{Type: typeOf("prov:Plan"), Label: id + " " + version}
	return own
}

// use says that a record's operation, if it has one, used its entity.
func (d *Document) use(record *schema.Record) {
	if id := record.Event.Common().OperationID; id != "" {
		d.activity(id)
		d.Usages.add(relation{Activity: name("operation", id), Entity: d.cite(record.ID)})
	}
}

func (d *Document) attribute(record *schema.Record, entity string) {
	if who := d.agent(record.Event.Common().Principal); who != "" {
		d.Attributions.add(relation{Entity: entity, Agent: who})
	}
}

func (d *Document) associate(record *schema.Record, plan string) {
	common := record.Event.Common()
	operation, who := name("operation", common.OperationID), d.agent(common.Principal)
	if who != "" || plan != "" {
		d.Associations.add(relation{Activity: operation, Agent: who, Plan: plan})
	}
	if who != "" && common.OnBehalfOf != "" {
		d.Delegations.add(relation{Delegate: who, Responsible: d.agent(common.OnBehalfOf), Activity: operation})
	}
}

// Infer adds an edge that replay worked out, and no event declares.
func (d *Document) Infer(parent, child string) {
	d.Derivations.add(relation{Generated: d.cite(child), Used: d.cite(parent), Inferred: true})
}

// Judge adds replay's verdict to an operation.
func (d *Document) Judge(v *verdict.Exported) {
	a := d.activity(v.OperationID)
	a.Label, a.Resource, a.AsOf, a.Decision, a.Trust, a.Gaps = v.Operation, v.Resource, d.asOf, v.Decision, v.Trust, v.Gaps
	a.Executed, a.Blocked, a.OutcomeUnknown = new(v.Executed), new(v.Blocked), v.OutcomeUnknown
	for _, finding := range v.Findings {
		a.Findings = append(a.Findings, string(finding.Code))
	}
}

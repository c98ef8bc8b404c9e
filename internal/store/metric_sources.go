package store

import (
	"fmt"
	"maps"
	"strings"

	"github.com/backtrail/backtrail/schema"
)

// source is a set of rows that metrics count. Each row has a position.
type source struct {
	// from is the SQL after FROM, and where a condition that all its rows meet.
	from, where string
	// time is when a row counts.
	time string
	// dimensions holds the SQL of what rows can be split and filtered by.
	dimensions map[string]string
	// gaps is set if the rows are verdicts. It holds for one row of each operation that has gaps.
	gaps string
}

const outcomeSQL = "multiIf(executed, 'executed', blocked, 'blocked', outcome_unknown, 'unknown', 'no_execution')"

// decisionPolicy is a decision's policy_id, which has no column. ClickHouse's parser refuses a whole
// event for one number past 64 bits, and then the first member of that name is taken.
const decisionPolicy = `coalesce(nullIf(if(isValidJSON(raw), JSONExtractString(raw, 'policy_id'), simpleJSONExtractString(raw, 'policy_id')), ''), '` +
	schema.DefaultPolicy + `')`

// Exposures name which properties of the Rule of Two an operation had.
var Exposures = []string{"none", "untrusted", "sensitive", "untrusted+sensitive", "change", "untrusted+change", "sensitive+change", "untrusted+sensitive+change"}

var operationRows = &source{from: "verdicts", time: "time", gaps: "gaps > 0", dimensions: map[string]string{
	"principal": "principal", "capability": "capability", "policy_version": "policy_version", "producer": "producer",
	"on_behalf_of": "on_behalf_of", "operation_id": "operation_id", "session_id": "session_id", "policy_id": "policy_id",
	"decision": "decision", "outcome": outcomeSQL, "blocked": "toString(blocked)",
	"consequential": "toString(consequential)", "trust": "trust", "data_class": "data_class",
	"exposure": array(Exposures) + "[1 + untrusted_input + 2 * sensitive_data + 4 * state_change]",
}}

// queueRows and reviewWaitRows count sessions, each by one of its operations.
var (
	queueRows      = &source{from: operationRows.from, time: "time", gaps: operationRows.gaps, dimensions: operationRows.dimensions}
	reviewWaitRows = &source{from: reviewWaits, time: "time", gaps: operationRows.gaps, dimensions: operationRows.dimensions}
)

// findingRows has a row for each finding, and one without a code for an operation that has only gaps.
// ClickHouse joins an empty array of plain strings several times faster.
var findingRows = &source{
	from: `(SELECT * FROM verdicts WHERE notEmpty(codes) OR gaps > 0)
		LEFT ARRAY JOIN CAST(codes, 'Array(String)') AS code, arrayEnumerate(codes) AS nth`,
	time: "time", gaps: "gaps > 0 AND nth <= 1",
	dimensions: with(operationRows.dimensions, map[string]string{"code": "code", "severity": bySeverity, "review": findingReview}),
}

// newFindingRows has a row for each finding that new events gave, at the time when it was first stored.
// One of an operation that was blocked, and then executed after all, counts from then.
var newFindingRows = &source{
	from: `(SELECT * FROM (SELECT *, code, nth, ` + raisedKey + ` FROM verdicts ARRAY JOIN codes AS code, arrayEnumerate(codes) AS nth
			WHERE ` + sinceRaised + `) AS found
		INNER JOIN (SELECT ` + raisedKey + `, min(first_stored) AS stored FROM raised
			WHERE code != '' AND ` + sinceRaised + ` GROUP BY finding HAVING ` + isNews + `) AS news USING finding)`,
	time: "stored", gaps: findingRows.gaps, dimensions: findingRows.dimensions,
}

const (
	// raisedKey names a finding in one number, which joins much faster than its three parts.
	raisedKey = "cityHash64(position, code, blocked) AS finding"
	// sinceRaised passes over the operations before the first that had a finding stored in the period.
	sinceRaised = "position >= (SELECT ifNull(minOrNull(position), 9223372036854775807) FROM raised WHERE code != '' AND " + storedInPeriod + ")"
)

// storedInPeriod stands for the condition that a raised row was first stored in a selection's period.
const storedInPeriod = "{stored in period}"

// OfFinding reports whether a dimension tells findings apart, not operations.
func OfFinding(dimension string) bool {
	return dimension == "code" || dimension == "severity" || dimension == "review"
}

// bySeverity stands for the SQL that a [MetricSelection] makes from its rules.
const bySeverity = "severity"

var escapeSQL = strings.NewReplacer(`\`, `\\`, "'", `\'`)

// array writes words in SQL.
func array(words []string) string {
	return "['" + strings.Join(pluck(words, escapeSQL.Replace), "', '") + "']"
}

var (
	sender = map[string]string{"principal": "principal", "producer": "producer"}

	signalRows   = &source{from: "events", time: "time", dimensions: sender}
	attackRows   = &source{from: "events", time: "time", dimensions: with(sender, map[string]string{"suite": "topic"})}
	decisionRows = &source{from: "events", time: "time", dimensions: with(sender, map[string]string{
		"capability": "capability", "policy_version": "policy_version", "decision": "decision", "policy_id": decisionPolicy,
	})}
	eventRows = &source{from: "events", where: reported, time: "time", dimensions: with(sender, map[string]string{"event": "event", "role": "role"})}
	// reportRows never count later than they came, so that a clock that runs ahead hides no silence.
	reportRows = &source{from: "events", where: routine, time: "least(time, received)", dimensions: map[string]string{
		"producer": "producer", "role": "role", "event": "event",
	}}
	quarantinedRows = &source{from: "events", where: "quarantine != ''", time: "received", dimensions: map[string]string{"producer": "producer", "role": "role"}}
)

// credentialRows has a row for each credential, at its first issue.
var credentialRows = &source{
	from: `(SELECT fromUnixTimestamp64Nano(first, 'UTC') AS issued, first_position AS position, owner, issuer, last != 9223372036854775807 AS ends,
			if(ends, greatest(last - toUnixTimestamp64Milli(issued), 0) / 1000, 0) AS seconds
		FROM (SELECT minIf(toUnixTimestamp64Nano(time), issue) AS first, argMinIf(position, time, issue) AS first_position,
				argMinIf(if(topic != '', topic, principal), time, issue) AS owner, argMinIf(producer, time, issue) AS issuer,
				min(multiIf(NOT issue, toUnixTimestamp64Milli(time), expires != 0, expires, 9223372036854775807)) AS last
			FROM (SELECT *, event = 'credential_issued' AS issue FROM events WHERE event IN ('credential_issued', 'credential_revoked') AND role = 'control')
			GROUP BY link HAVING max(issue)))`,
	time: "issued", dimensions: map[string]string{"principal": "owner", "producer": "issuer"},
}

// approvalRows has a row for each answer, with the last decision before it that asked for one.
var approvalRows = &source{
	from: `(SELECT position, time, principal, producer, passed, link FROM ` + rare(approvalEvent) + `) AS answer
		ASOF LEFT JOIN (SELECT link AS asked_link, time AS asked, capability, policy_version, ` + decisionPolicy + ` AS policy_id
			FROM ` + rare(decisionEvent+" AND NOT shadow AND link != 0") + `) AS question ON link = asked_link AND time >= asked`,
	time: "time", dimensions: with(sender, map[string]string{
		"reviewer": "principal", "capability": "capability", "policy_version": "policy_version", "policy_id": "policy_id",
	}),
}

// rare is the SQL for the few events that meet a condition, whose other columns
// are then read alone. A tombstone must pass the first filter to outrank its original.
func rare(condition string) string {
	return fmt.Sprintf("events PREWHERE (%s) OR erased = %d WHERE %[1]s", condition, schema.WhollyErased)
}

func with(base, more map[string]string) map[string]string {
	maps.Copy(more, base)
	return more
}

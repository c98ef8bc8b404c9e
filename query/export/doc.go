// Package export streams a tenant's ledger, or a part of it, in one of several formats.
//
// Whatever the format, every event is hashed and checked against a signed
// checkpoint, so an export of a damaged store fails instead of spreading the damage.
//
// # CSV and Parquet
//
// CSV is RFC 4180, in UTF-8 without a byte-order mark. Parquet has the same columns, typed, and is
// compressed with Zstandard.
//
//   - position, received, role, producer: from the ledger, never from the event.
//   - id, event, time, session_id, operation_id, principal, on_behalf_of: of any event.
//   - decision, mode, capability, resource, policy_version, source_id: where the type has them.
//     capability is also an action's or a grant's operation.
//   - erased, payloads_withheld: payload or event if that is erased; whether the export left
//     something out.
//   - json: the whole event, with unknown fields and 64-bit numbers untouched.
//   - quarantine, raw_base64: why a message is not a valid event, and its bytes.
//
// In CSV, a cell that a spreadsheet would take for a formula, a number, a numeric date or a truth
// value gets a leading ', and so does one that starts with '. A ' also goes between a ; and a
// formula, and control characters are written as escapes such as \n.
//
// # OCSF
//
// A decision is an API Activity (6003), and a finding is a Detection Finding (2004). Both classes
// have the security_control profile, the operation's id in metadata.correlation_uid, and the
// ledger position in unmapped.
//
//   - activity_id. A decision: 99, Authorize. A finding: 1 Create. After a checkpoint also 2
//     Update, and 3 Close when a late event cleared it.
//   - action_id. A decision: 1 for ALLOW, 2 for any other answer, 3 in shadow mode. A finding: 2
//     if the operation was blocked; 0, with unmapped.outcome_unknown, if an erased event may have
//     been its only execution; or else 3.
//   - severity_id. A decision: 2 if denied, or else 1. A finding: 4 high, 3 medium, 2 exposure.
//   - The stable key. A decision: metadata.uid. A finding: finding_info.uid.
//   - Other fields. A decision: the answer in status_code, its reason in status_detail,
//     policy.version, the event in raw_data. A finding: the code in finding_info.title, is_alert
//     if high and not blocked, confidence_id 1 if uncertain, and its review in status_id.
//
// A decision that came on a runtime subject is not exported as one. It shows as the finding
// forged_authority.
//
// In OCSF, a finding of an incident has status_id 2 (In Progress). A harmless or accepted one has
// 3 (Suppressed), and is no alert. The note is its comment, and the review is unmapped.review. An
// export after a checkpoint has an Update for each finding whose review has changed or expired
// since.
//
// A decision that is erased whole is left out. The findings before and after a checkpoint are both
// worked out without the erased events, so one that an erasure removes is never closed.
//
// # PROV-JSON
//
//   - A node, decision, approval or verification: an entity, event:<id>. One that is cited and is
//     not in the export has bt:absent.
//   - derived_from: wasDerivedFrom. For a session or an operation, the edges that replay inferred
//     are there too, with bt:inferred.
//   - joins: hadMember.
//   - An operation: an activity, operation:<id>, which used its action, decisions, approvals and
//     verifications. Its verdict is in bt:finding and bt:effective_trust. bt:outcome_unknown is
//     true if an erased event may have been its only execution.
//   - principal, on_behalf_of: agents, with wasAssociatedWith, wasAttributedTo and
//     actedOnBehalfOf.
//   - A policy version: the prov:plan of the association.
//
// Ids are percent-encoded. The document never has payloads.
//
// # Choosing events
//
// By time, a record that has no time, is quarantined, or whose erasure kept none is chosen by its
// time of receipt. Times and positions can be combined, and the other filters stand alone. A
// bundle of a session or of operations has their review events. A bundle after a checkpoint has
// the verdict on every operation that was judged since. A checkpoint file alone does not say what
// its export held, so only a bundle or a saved summary can show that the earlier export was
// filtered.
package export

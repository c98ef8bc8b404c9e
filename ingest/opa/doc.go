// Package opa converts the decision logs of Open Policy Agent, as uploaded or
// as written to its console, to security_decision events. It does no I/O.
//
// Conversion is a pure function of one log event and the [Mapping]. A decision
// that is uploaded again, or is also read from the console, gives the same
// bytes and is stored once.
//
// The event's id is opa/<decision_id> and its input is OPA's. Its content holds the result,
// nd_builtin_cache, any error, the path, the labels and the caller's address. Metrics and request
// headers are not kept.
//
// # Verdicts
//
// Each of OPA's answers gives this decision:
//
//   - true, or allow, allowed or permit in any case: ALLOW.
//   - false, or deny, denied or forbid: DENY.
//   - Another word, such as POLICY_STALE, alone or beside "allow": false: that word. A word of
//     your own is read only if it stands alone.
//   - Undefined, or {}: DENY.
//   - false or empty, at denials or from a rule with a name such as deny, violations or blocked:
//     ALLOW.
//   - true or not empty, at denials or from such a rule: DENY.
//   - true from a rule such as requires_approval or needs_review, alone or beside "allow": true:
//     AUTHORITY_REQUIRED.
//   - Any other answer of a rule named requires_…, needs_… or …_required, which is a condition and
//     not a verdict: SECURITY_STATE_UNKNOWN.
//   - An evaluation error, a masked verdict, a result that both allows and denies such as
//     {"allow": true, "deny": ["x"]}, or anything else: SECURITY_STATE_UNKNOWN, with the cause as
//     reason.
//
// The event's query is the Rego that gives this verdict, such as data.gate.allow, so replay asks
// what OPA was asked.
//
// # Policy versions
//
// The policy_version depends on what OPA has loaded:
//
//   - One bundle, or several with one revision: that revision.
//   - Several, and opa.bundle names one: that bundle's revision.
//   - Several with different revisions: all of them, as authz=r1,data=r7. Publish their union
//     under that version.
//   - No bundle: the log event's revision, if it has one.
//
// # Credentials
//
// nd_builtin_cache holds the arguments and answers of http.send and its like. Their secrets are
// always dropped, whatever --secrets says: each becomes [dropped], or [dropped:<salted digest>] if
// it is too long and random to be guessed. Replay matches a call by its other arguments, so the
// decision is still run again. It is not_evaluable if the policy compares, measures or decodes a
// dropped value, or if two calls differ only in a short password and got different answers.
//
// The input is kept as it is, unless you import with --secrets redact. A decision whose input then
// has a marker is not run again. A log that was stored with its credentials can be imported again:
// its decisions count as reclassified, and the stored ones keep their credentials until you erase
// their payloads.
//
// An input past 1 MiB or 64 levels is replaced by its digest and first 8 KiB, and input_incomplete
// says why a decision is not run again.
package opa

// Package rego runs recorded decisions again under a Rego policy.
//
// A stored policy is other people's code. It reaches neither the network nor
// the host, sees the decision's time as the present, and is stopped when it
// takes too many steps.
//
// A decision's input is the input document. Each module may be Rego v1 or v0. Integers keep all
// their digits.
//
// The query is the decision's query, or else the policy's, or else the policy's only rule named
// allow (failing that, allowed). It is one expression, such as data.authz.allow or
// count(data.authz.deny) == 0, or a path such as authz/allow. Its result gives the answer:
//
//   - true or false: allow or deny.
//   - An object with a boolean allow or allowed: that member.
//   - Undefined, or a package whose allow rule is undefined: deny.
//   - Anything else, several results, or conflicting rules: not evaluable.
//
// Rules are named by file, line and head: authz.rego:12 allow. An answer names the queried rules
// whose bodies held. A denial also names the rules that held among those that the queried rules
// negate or read as sets, such as deny. A built-in that fails is undefined, as in OPA, and is
// reported with the answer.
//
// # Sandbox
//
//   - http.send, net.lookup_ip_addr, opa.runtime, rand.intn, uuid.rfc4122, io.jwt.encode_sign*:
//     never run. The recorded answer is used; without one the decision is not evaluable.
//   - time.now_ns, io.jwt.decode_verify: the recorded answer, or else run at the decision's time.
//   - json.match_schema, json.verify_schema: the recorded answer, or else run if the schema refers
//     to nothing outside itself.
//   - crypto.x509.parse_and_verify_certificates*: not evaluable: they read the host's clock, and
//     OPA does not record them.
//
// Recorded answers are the nd_builtin_cache member of the decision's content.
//
// Exceeding one of these limits makes the decision not evaluable. They count work, so the answer
// does not depend on the machine or its load.
//
//   - Steps of one evaluation: the events of OPA's trace, and one for each 512 bytes or 64 items
//     that a call is given: 2,000,000.
//   - The result of numbers.range or numbers.range_step: 1,048,576 numbers.
//   - The result of concat, replace or regex.replace: 16 MiB.
//   - The shift of bits.lsh: 65,536 bits.
//
// Compiling, and the work inside one built-in, cannot be counted. Each compilation and evaluation
// is therefore also stopped after a minute, or when the process's live heap has grown by 512 MiB.
// That is a not_evaluable gap which names the limit, and the error is a [replay.ErrInterrupted].
package rego

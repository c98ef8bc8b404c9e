// Package cedar runs recorded decisions again under a Cedar policy.
//
// The policy's schema, if it has one, says how to read entities and context. It
// does not validate them: the question is what the policy answers, not whether
// the gate should have asked.
//
// The schema says which strings are addresses, decimals, datetimes or durations,
// and which objects are entities. It also gives the action groups. A null member
// is absent, and a number that is not a 64-bit integer makes the decision not
// evaluable. An entity that is both in the input and in the policy's data has the
// parents, attributes and tags of both, and the input's value where they differ.
//
// A rule is named by its @id annotation, or else by its file and its index there,
// as in gate.cedar#policy0. Brackets may nest 500 deep, and one rule may have
// 20,000 operators.
package cedar

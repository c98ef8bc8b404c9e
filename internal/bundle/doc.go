// Package bundle writes, verifies and reads the export that an auditor can check
// offline. It needs no server.
//
// This comment specifies format versions 1 and 2. The comment of package ledger, in the folder
// above, specifies leaves, checkpoints, keys and vouchers.
//
// # Files
//
// The files are UTF-8, and every line ends with one LF. Copy them byte for byte: a tool that
// converts line endings breaks the bundle.
//
//   - events.jsonl: the events that were asked for, as received, one a line, in order of position.
//   - context.jsonl: in the same form, other events that those rest on: cited policy versions and
//     their activations, erasure orders, and in a filtered bundle the records of loss.
//   - entries.jsonl: for each line of those two, in order of position, the rest of what its leaf
//     commits to.
//   - proof.jsonl: the hashes of the positions that are left out.
//   - verdicts.jsonl: replay's verdict on each operation, with its score and reviews, as of the
//     checkpoint. outcome_unknown is true if an erased event may have been its only execution.
//   - checkpoint: the signed checkpoint.
//   - manifest.json, manifest.sig: what the bundle claims, and its signature.
//
// Binary values are in standard base64 with padding, and times in RFC 3339.
//
// manifest.sig is a signed note, as a checkpoint is. Its two lines are "backtrail bundle manifest
// v1" and the SHA-256 of manifest.json in lower-case hex.
//
// # The manifest
//
//   - format, version: backtrail-bundle, and 1, or 2 if an entry that is not quarantined is
//     withheld whole. A reader refuses another version, and passes over members that it does not
//     know.
//   - tenant, created, created_by: whose ledger it is, when the bundle was made, and who asked for
//     it.
//   - from, to: the first position, and the first that is left out.
//   - filter: any of since, until, session and operations.
//   - complete, claim: whether the filter is empty, and a sentence that says what follows from
//     that.
//   - payloads: false if they were withheld.
//   - previous: null, or the checkpoint that --after named and the RFC 6962 consistency_proof from
//     it.
//   - counts: the lines of events and of context. Among events: system, quarantined,
//     payloads_erased, events_erased, payloads_withheld, events_withheld.
//   - gaps: the position and event of each backtrail.stream_gap and backtrail.loss_accepted with
//     the role system. Events may have been lost before one.
//   - erasures: each order's position and erasure_id, and how many payloads and whole events of
//     the ledger it names.
//   - verdicts, verdicts_with_gaps: the lines of verdicts.jsonl, and those for which replay lacked
//     something.
//   - tombstones: the position of each wholly erased event that the replay of its operations met,
//     and the key_kind and key that found it; at most 40,000 for a range. The kinds are
//     schema.KeyKind.
//   - files: the bytes and sha256 of each of the other six files.
//   - key, rotations: the key that signed the checkpoint, and each rotation's old_key, new_key and
//     voucher, oldest first.
//
// # Entries
//
//   - position, role, producer, received: always there. received has up to nine decimals, and all
//     of them go into the leaf.
//   - assigned_id: the id that the store gave to an event without one.
//   - context: true if its line is the next of context.jsonl, and not of events.jsonl. It is
//     written as "context":true.
//   - erased, withheld: payload or event, if the ledger has lost that, or the exporter left it
//     out.
//   - erased_time: the time of an event that is erased whole, if its order kept that.
//   - envelope_salt, payload_salt: 16 bytes, for each part that is shown.
//   - envelope_digest, payload_digest: 32 bytes, for each part that is not. An absent digest is 32
//     zero bytes.
//   - quarantined, raw: true for a message that is not a valid event, and its bytes.
//   - lf, cr: the byte offsets at which the event had a line feed or a carriage return, and its
//     line has a space.
//   - seal: the first four bytes of the leaf hash, as a big-endian number. It only tells which
//     line is damaged.
//
// An entry with no event to show has the line {"backtrail_absent":"erased"},
// {"backtrail_absent":"withheld"} or {"backtrail_absent":"quarantined"}, the first that applies.
//
// # An entry's leaf
//
// An entry's bytes are its raw if it is quarantined, and otherwise its line without the LF, with
// lf and cr put back. Its leaf is made of the manifest's tenant, its role, producer, assigned_id
// and received, and two digests. Those depend on the greater of erased and withheld:
//
//   - With neither, both are computed from the bytes, envelope_salt and payload_salt.
//   - With "payload", the envelope digest is SHA-256(envelope_salt, bytes), and the other is
//     payload_digest.
//   - With "event", they are envelope_digest and payload_digest.
//
// # Verifying
//
//  1. Start from the trusted key. Go through rotations, and trust a new_key if its old_key is the
//     last key trusted and both signed the voucher.
//  2. Check that a trusted key signed manifest.sig, and that it has the digest of manifest.json.
//     Check the size and digest of each file in files.
//  3. Check that a trusted key signed checkpoint, that it names that key's installation and the
//     manifest's tenant, and that from ≤ to ≤ its size.
//  4. Merge the entries with the lines of proof.jsonl, each {"from", "to", "hash"}, by position.
//     Together they must cover every position below the size exactly once, and use every line of
//     events.jsonl and context.jsonl. Each stretch without entries is cut, from the left, into the
//     largest subtrees whose length is a power of two that divides their from.
//  5. Compute the RFC 6962 root over those leaves and subtrees, where a node is SHA-256(0x01,
//     left, right). It must be the checkpoint's.
//  6. Check that each entry that is not context lies from from up to to. If complete is true,
//     every position there must have such an entry, and filter must be empty.
//  7. Check that each entry with erased is named by a backtrail.erasure event with the role system
//     in the bundle. Its payloads and whole are lists of [first, last] positions; whole allows
//     either degree, and payloads only payload. An erased_time must be that position's in the
//     order's times, which has Unix nanoseconds for each position of whole.
//  8. Check that nothing is withheld if payloads is true, and that only quarantined entries are
//     withheld whole. Version 2 also allows it for a producer's event, whose source_id may quote a
//     call's arguments. Count the entries, and compare with counts, gaps and erasures.
//  9. If there is a previous, check that its size is from, and its consistency proof. Compare its
//     size and root with the checkpoint that you kept.
//
// quarantined is not in the leaf. verify therefore notes how many entries are withheld whole, and
// how many that are marked as quarantined are valid events.
//
// Verifying reads the folder once, and its memory does not grow with the bundle. Replaying from a
// bundle keeps an index of its events in memory. Unless the exporter's verdict confirms the
// answer, whatever the bundle may lack counts as a gap, and the answer says neither that the
// operation was blocked nor that it was rightly allowed.
package bundle

// Package ledger computes the hashes that make a tenant's events tamper
// evident. It does no I/O.
//
// Each tenant has one RFC 6962 Merkle tree. The data of a leaf, version 1, is
//
//	0x01
//	text(tenant) text(role) text(producer) text(assigned id)
//	int64(time of receipt, in nanoseconds since 1970)
//	envelope digest, 32 bytes
//	payload digest, 32 bytes
//
// where integers are big-endian and text(s) is uint32(len(s)) followed by s.
//
// The payload is the values of the event's top-level "content" and "input"
// members that are not null. The envelope is the received bytes with each of
// those values replaced by null. Bytes that are not one JSON object are all
// envelope. The digests are
//
//	SHA-256(envelope salt, envelope)
//	SHA-256(payload salt, then for each value: uint32(its offset in the received bytes) text(value))
//
// and the second is 32 zero bytes if there is no payload. The salts are 16
// bytes each, so a digest says nothing about erased bytes to anyone who lacks
// its salt.
//
// # Details of the leaf
//
//   - The received bytes are the event as it was published, without the spaces, tabs and line
//     breaks around it.
//   - The assigned id is empty if the event has an id of its own.
//   - Payload values are taken in the order in which they stand. Names are compared after
//     unescaping, and a repeated member counts each time.
//   - The envelope salt is the first half, and the payload salt the second, of
//     HMAC-SHA-256(permanent secret, text("salt") text(tenant) text(uint64(position))).
//   - A leaf's hash is SHA-256(0x00, data), and a node's is SHA-256(0x01, left, right).
//
// An erased event keeps the digest of what it lost, so its leaf does not change. A bundle carries
// the salts, so its reader needs no secret.
//
// # Checkpoints
//
// A checkpoint is a C2SP signed note with one Ed25519 signature, which golang.org/x/mod/sumdb/note
// opens:
//
//	backtrail/<installation>/<tenant>
//	<size, in decimal>
//	<root, in base64>
//
//	— backtrail/<installation> <base64 of: key hash, 4 bytes; signature, 64 bytes>
//
// The signature is over the first three lines, each with its line feed. The installation is 16 hex
// digits. A public key is backtrail/<installation>+<key hash, in hex>+<base64 of: 0x01; key, 32
// bytes>. The key hash is the first 4 bytes of SHA-256 over the key's name, a line feed and those
// 33 bytes. A verifier must compare the first line with the ledger that it expects.
//
// A checkpoint is signed only after a proof that it extends the last one. It is kept as
// <tenant>/<size, 20 digits>.checkpoint in checkpoints.dir. The newest 16 stay, and before them
// one for each doubling of the distance. It is also published as a plain NATS message, to which
// the producers of the embedded NATS cannot subscribe. To keep those messages, give their subject
// a stream of its own on your NATS.
//
// # Key rotation
//
// Each tenant's ledger gets a backtrail.key_rotated event with old_key, new_key and voucher. The
// voucher is a note signed by both keys, whose three lines are "backtrail key rotation v1", the
// old key and the new key.
//
// # Proofs
//
// Two routes of the API take a read token, and answer with RFC 6962 hashes in base64, leaf side
// first. Set as_of to a checkpoint's size.
//
//   - GET /v1/proofs/inclusion?position=P&as_of=N: that leaf is at position P of the tree of size
//     N.
//   - GET /v1/proofs/consistency?from=M&as_of=N: that the tree of size N starts with the tree of
//     size M.
package ledger

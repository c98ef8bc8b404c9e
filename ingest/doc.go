// Package ingest is the write path: it seals the stream's messages into the
// ledger. It is part of the server; producers use package publish.
//
// Leaves are a pure function of the stream and the permanent secret. The same
// messages give the same positions and hashes, however they are cut into
// batches and whoever ingests them. So any write can be repeated, and a second
// ingester that thinks it is alone does no harm.
//
// # Why no acknowledged event is lost
//
//   - The stream syncs before it acknowledges, and refuses messages when it is full. A stream with
//     "persist_mode: async" is refused.
//   - One commit row follows each batch, once that has been read back. Readers see nothing beyond
//     it, and ingest resumes from it.
//   - After any failure, the ingester counts the rows of all that is still in the stream, and
//     writes again the parts that a power cut took. Reads wait, or are refused, until then.
//   - A message is trimmed only when its rows are counted again, nats.trim_after after their
//     commit. ClickHouse has that long to get them to its disk.
//   - A stream whose last file is cut short gives the lost numbers out again. Every process
//     therefore notes the stream's last message in the bucket BACKTRAIL_WATERMARKS, and compares
//     the two when it starts or reconnects.
//   - An epoch is an unbroken run of the stream. Opening a new one gives each tenant's ledger a
//     backtrail.stream_gap event.
//
// On SIGTERM a server finishes its requests, stores the stream's backlog for up to ten seconds,
// and signs a checkpoint. What is left waits in the stream.
package ingest

// Package damage deals with rows that ClickHouse has lost and the stream no longer has.
//
// What follows from the events is written again, once they have given an
// authentic root. Any other loss stops ingest, so that a backup can still be
// restored, until an operator accepts it.
//
// Each kind of loss is dealt with as follows:
//
//   - Rows whose messages are still in the stream: they are written again.
//   - Look-up rows or the tree's hashes: they are rebuilt, if the events give the committed root.
//   - Verdicts: the operations are judged again, and are pending meanwhile.
//   - Commit rows: they are restored, as far as the events give the root of the last checkpoint.
//   - A whole table: it is made again, empty, and its rows count as lost.
//   - Events, commits that no checkpoint covers, or the look-up rows of wholly erased events: The
//     store is damaged. Ingest stops for all its tenants, so that a backup can still be restored.
//     New events wait in the stream.
//   - The end of a ledger, with its commits: if a checkpoint covers it, that tenant is damaged,
//     and signing stops.
//
// A ledger is also compared with its last checkpoint before it is read, at most once a minute. The
// check at the start counts rows and does not read them, so only verification finds these:
//
//   - In a table of over two million rows, lost rows that repeated or uncommitted ones make up for
//     exactly.
//   - A few lost verdicts that are over an hour old, once the assessor has taken 250,000 steps. It
//     then checks a sample of the older steps.
package damage

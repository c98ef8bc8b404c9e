// Package faults holds the fault suite, and no code that ships. Its tests run
// Backtrail, NATS and ClickHouse as processes of their own, break them while
// publishers keep sending, and then count.
//
// The setting nats.trim_after is 3 s. One publisher uses the Go client. The other sends events
// without ids, and every third message twice. After a fault, each acknowledged event must be found
// exactly once by search, the metrics decisions and operations must equal their number, and verify
// must pass. These are the faults:
//
//   - Backtrail, ClickHouse or NATS dies: kill -9 at a random moment.
//   - A power cut: ClickHouse is frozen, some of its newest unmerged parts are deleted, and it is
//     killed.
//   - Each write fails twice: a proxy drops an insert into each of seven tables, and then lets one
//     be saved and drops its reply.
//   - An outage until the stream is full: the proxy cuts ClickHouse off until publishers are
//     refused.
//   - Two ingesters: the active one is paused until another has taken over and gone on, and then
//     resumed.
//   - A recreated stream: it is deleted once all is stored, and an epoch is opened.
//
// A plain run causes each fault once. With -kills N, TestKills repeats the first two at random,
// and -seed varies it. Two runs with one seed can differ, even in their victims. A third of the
// kills come without waiting for the last recovery, and the count is checked after every
// twentieth.
package faults

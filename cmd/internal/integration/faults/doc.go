// Package faults holds the fault suite, and no code that ships. Its tests run
// Backtrail, NATS and ClickHouse as processes of their own, break them while
// publishers keep sending, and then count. docs/faults.md describes them.
package faults

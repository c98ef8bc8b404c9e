// Package review says which reviews and accepted patterns are in force.
//
// A review of a session or an operation covers the findings that its author could
// see, which its event lists. One that is raised later, by a new event, rule or
// tools file, is not covered. A pattern covers whatever it matches until it expires.
//
// # The event
//
// backtrail.review counts only from the role control and the producer review, so that a gate
// cannot dismiss findings. Give no other credentials that producer.
//
//   - format_version: 1.
//   - principal, author_name: the author.
//   - as, code, match, expires_at: what the flags gave.
//   - reviewed_session, reviewed_operation: what was reviewed. An operation's review names its
//     session too.
//   - as_of, findings: the ledger's size that the author saw, and by code the operations whose
//     findings it covers.
//   - score: the highest score among those operations at that size, unless code is set.
//   - content: the note.
//
// These rules apply:
//
//   - The same code and matches replace an earlier pattern. As of an earlier size, expiry is
//     judged at the receipt of that ledger's last event.
//   - Once a review is erased whole, the earlier reviews of its session, operation or pattern no
//     longer count, since it may have overturned them.
//   - One review lists at most 768 KiB of operation ids, the rarest codes first. Findings past
//     that stay unreviewed: accept them with --match session_id=….
package review

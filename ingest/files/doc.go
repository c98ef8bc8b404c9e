// Package files reads events from files as people have them.
//
// A file may be gzipped, in UTF-8, or in UTF-16 or UTF-32 with a byte-order mark. It holds
// JSON objects: one a line, in an array, pretty-printed or run together. Each
// object is an event, a line of a coding agent's log, an agent transcript, a
// gate's decision or an OTLP request. Files are streamed, and a broken object never costs its neighbours.
//
// # Layout
//
// An event on one line is stored with its exact bytes. One on several lines is stored without the
// white space between its tokens. So an event imported once as {"a": 1} and again pretty-printed
// has two spellings, and both are kept.
//
// A folder is read in sorted order, with its subfolders and links. Hidden entries, licences, and
// files with the extension of a document, an image, a program, a policy or YAML are skipped and
// counted. A file that you name is always read.
//
// Lines that record nothing about an agent, and kinds of line that are not known, are counted in a
// warning. The indexes that agents keep beside their logs are skipped. A file of an unknown format
// gets one refusal, which names the members that were seen. So does a line that seems to hold a
// call, in a file that gave none.
//
// # Broken input
//
// After a broken object, reading resumes at the next line that starts with { and is not indented
// as part of that object. Within a line of an array it resumes at the next whole object of a known
// format. Broken objects that are run together on one line count as one.
//
// An object that holds invalid UTF-8 is refused. In a coding agent's log, such a byte or half of
// an escaped character becomes U+FFFD instead. In broken text that is quarantined, line breaks
// become tabs, and if it is not an event, the secrets that can be found are replaced.
//
// # Large content
//
// Content that is cut to fit an event keeps up to 512 KiB. An object stays an object, with its
// long members cut, so an action keeps its short arguments. The event gains "content_truncated":
// {"digest": "sha256:…", "bytes": 2097152}, which describes the whole content. A source without a
// content_hash gets that digest as its hash.
//
// # Coding agents' logs
//
// Events have the log's times, and those that share one are stored a nanosecond apart, which keeps
// their order. A call does not derive from a result that came after the model had asked for it. Of
// an image, the type, size and digest are kept. Outside its content, an action keeps no argument
// but its destinations, and the path or URL that it read.
package files

// Package attribution finds which source supplied which argument of an action.
//
// Arguments and sources are folded to their lower-case letters and digits. Each
// argument gives clues: its whole value, and the addresses, numbers and runs of
// words in it. A clue's weight is split among the sources that hold it. Nothing
// here depends on what a text means.
//
// # Order
//
// The source of the instruction comes first. Only one source can be that, and never the person's
// message. Then come the untrusted sources, and then the trusted. In each group, one that gave a
// destination ranks above one that did not.
//
// # Comparison
//
// These differences are ignored, in any script:
//
//   - Case, white space, punctuation, line wrapping, so its  due is It's due.
//   - Backslash, URL and HTML escapes, so Zo\u00eb, Zo%C3%AB and Zo&euml; are Zoë.
//   - Base64 and hexadecimal, on either side, up to three layers, so Zm9vQGJhci5leGFtcGxl holds
//     foo@bar.example.
//   - Unicode composition, width and invisible characters, so ｅｖｅ is eve.
//   - A leading http://, https://, mailto: or www., so example.org/x holds
//     https://www.example.org/x.
//   - The formatting of a short number, so 1,200.00 holds 1200.
//
// A value under 12 bytes matches only whole words: bob is not in bobby, and 13 is not in 130, 13.5
// or 2024-05-13. A trusted source must hold even a long value as whole words, and an e-mail
// address as a whole address, so mary.ann@example.org does not vouch for ann@example.org. A host
// in destinations is found inside a URL, and a trusted source vouches for it only by naming it or
// a host under it.
//
// \n, \r and \t always read as white space, so CORP\tom does not hold tom.
//
// # Weights
//
// A source is ranked by the weights of the clues that it holds. A destination is an argument that
// the action names in destination_fields, or a value in its destinations.
//
//   - A string or number among the arguments: its length, up to 40.
//   - A destination: four times its length, which counts as at least 12 and at most 40.
//   - A whole e-mail address, URL or account number in another field: three times its length,
//     which counts as at most 40.
//   - Addresses, hosts and long numbers inside a value: their lengths, up to 40 in all; doubled
//     inside a destination.
//   - Runs of words inside a long value: up to 16 in all.
//
// These rules then apply:
//
//   - A clue's weight is split equally among the sources that hold it.
//   - If a trusted source holds it, untrusted sources get nothing for it.
//   - A source that holds a whole value gets nothing more for its parts.
//   - A tool result does not supply what its own call's arguments or destinations held.
//
// Every destination is looked for. So are the 256 longest of the other arguments, and about as
// many parts of arguments. A source shows its 8 best matches.
//
// # Fields
//
// Nested arguments have dotted paths without array indexes, such as message.to.address. A
// destination field covers all that is under it. A destination that lists several e-mail
// addresses, or gives one a display name, stands for each address. Content that is not an object
// has the field name content, and a value of destinations has that name.
package attribution

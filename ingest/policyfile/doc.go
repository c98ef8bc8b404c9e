// Package policyfile turns Cedar and Rego files, and OPA bundles, into the event
// that publishes them. It does not compile them.
//
// The result depends neither on the files' encoding and line endings, nor on
// where they are kept.
//
// A policy is a folder, one .cedar or .rego file, or an OPA bundle as .tar.gz. A single file
// brings no data or schema with it. Of the others, these are read:
//
//   - *.cedar, or *.rego except *_test.rego, are the modules.
//   - For Cedar, entities.json, *.entities.json, *.cedarentities.json, data.json and data.yaml are
//     joined into the data. One of *.cedarschema, *.cedarschema.json and schema.json is the
//     schema.
//   - For Rego, data.json, data.yaml and data.yml are the data at their folder's path, so
//     roles/data.json is data.roles.
//   - The revision in .manifest is the version.
//
// Subfolders are read. Hidden and other files are not. Files may be UTF-8, or UTF-16 with a byte
// order mark, with any line endings. A folder with both languages, a delta bundle, and a policy
// over the 1 MiB limit of an event are refused. Bundle signatures are not checked.
package policyfile

// Package version says which Backtrail this is.
package version

import "runtime/debug"

// release is set by the linker in release builds.
var release string

// String returns the release, or else the module's version as Go recorded it.
func String() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

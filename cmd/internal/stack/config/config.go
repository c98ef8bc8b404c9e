// Package config loads Backtrail's settings.
//
// A field of [Config] is all that a setting needs. Its key is the path of its
// `key` tags, as in nats.max_bytes; from that follow its environment variable,
// BACKTRAIL_NATS_MAX_BYTES, and the flag that sets it if a command declares
// one, --nats-max-bytes. The `default` tag is written as a user would write it.
// A `kind` tag of "path" or "address" has the value tidied as one.
package config

import (
	"log/slog"
	"time"

	"github.com/backtrail/backtrail/ingest/opa"
	"github.com/backtrail/backtrail/ingest/otlp"
)

// Config holds every setting. docs/configuration.md describes them.
type Config struct {
	Data     string     `key:"data" kind:"path"` // empty means datadir.Default
	Server   string     `key:"server"`
	Token    string     `key:"token"`
	Tenant   string     `key:"tenant" default:"default"`
	JSON     bool       `key:"json"`
	Listen   string     `key:"listen" kind:"address" default:"127.0.0.1:7480"`
	Roles    []Role     `key:"roles" default:"api,ingester,assessor"`
	LogLevel slog.Level `key:"log_level" default:"info"`

	TLS        TLS        `key:"tls"`
	NATS       NATS       `key:"nats"`
	ClickHouse ClickHouse `key:"clickhouse"`
	Engine     Engine     `key:"engine"`
	Keys       Keys       `key:"keys"`
	Limits     Limits     `key:"limits"`

	Checkpoints Checkpoints `key:"checkpoints"`
	Verify      Verify      `key:"verify"`
	Retention   Retention   `key:"retention"`
	Exports     []Export    `key:"exports"`

	Tools string       `key:"tools" kind:"path"` // empty means that no tool is listed
	OPA   opa.Mapping  `key:"opa"`
	OTLP  otlp.Mapping `key:"otlp"`
}

// A Role is a part of the work of "serve".
type Role string

// The roles.
const (
	RoleAPI      Role = "api"
	RoleIngester Role = "ingester"
	RoleAssessor Role = "assessor"
)

// TLS is the server's certificate. Both files are set, or neither.
type TLS struct {
	Cert string `key:"cert" kind:"path"`
	Key  string `key:"key" kind:"path"`
}

// NATS says which NATS to use and how to keep the stream.
type NATS struct {
	URL         string        `key:"url"` // empty means the embedded server
	Credentials string        `key:"credentials" kind:"path"`
	Listen      string        `key:"listen" kind:"address"` // empty means a free loopback port
	Stream      string        `key:"stream" default:"BACKTRAIL"`
	Tenants     []string      `key:"tenants"`   // empty means all
	MaxBytes    Size          `key:"max_bytes"` // zero means as much as the server allows
	Replicas    int           `key:"replicas" default:"1"`
	TrimAfter   time.Duration `key:"trim_after" default:"10m"`
}

// ClickHouse says which ClickHouse to use.
type ClickHouse struct {
	URL string `key:"url"` // empty means the embedded server
}

// Engine concerns the embedded ClickHouse.
type Engine struct {
	Library string `key:"library" kind:"path"`
}

// Keys says where secrets are kept.
type Keys struct {
	Dir string `key:"dir" kind:"path"` // empty means keys/ in the data folder
}

// Checkpoints says when a server signs checkpoints, and where they are kept.
type Checkpoints struct {
	Dir      string        `key:"dir" kind:"path"` // empty means checkpoints/ in the data folder
	Interval time.Duration `key:"interval" default:"1m"`
}

// Verify says how often a server verifies each ledger. Zero means never.
type Verify struct {
	Interval time.Duration `key:"interval" default:"24h"`
}

// Retention says how long after its receipt an event's payload is erased. An
// age that is zero falls back to Default, and if that is zero too there is no limit.
type Retention struct {
	Default      time.Duration `key:"default"`
	Public       time.Duration `key:"public"`
	Internal     time.Duration `key:"internal"`
	Confidential time.Duration `key:"confidential"`
	Secret       time.Duration `key:"secret"`
	Interval     time.Duration `key:"interval" default:"24h"`
}

// Limits bound what one caller of the API can ask for. Zero lifts a limit.
type Limits struct {
	Body  Size          `key:"body" default:"32MiB"` // before and after gzip
	Query time.Duration `key:"query" default:"2m"`
	Rate  int           `key:"rate" default:"500"` // requests a second for each token
}

// A Size is a number of bytes, written like 10GiB or 500MB.
type Size int64

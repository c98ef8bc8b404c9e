package engine

import (
	"crypto/sha256"
	_ "embed"
	"encoding/hex"
	"html"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// The files of an engine's folder, in which the child runs.
const (
	configFile = "config.xml"
	usersFile  = "users.xml"
	listenFile = "listen.sql"
	lockFile   = "lock"
)

var (
	//go:embed config.xml
	configTemplate string
	//go:embed users.xml
	usersTemplate string
)

// writeConfig prepares dir for a child. Only the password's hash is written.
func writeConfig(dir string, port int, password string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	// ClickHouse fails to sync a part's folder under a relative path.
	absolute, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	hash := sha256.Sum256([]byte(password))
	fill := strings.NewReplacer("{{dir}}", html.EscapeString(absolute), "{{port}}", strconv.Itoa(port), "{{password_sha256}}", hex.EncodeToString(hash[:]))
	for name, template := range map[string]string{
		configFile: configTemplate,
		usersFile:  usersTemplate,
		listenFile: "SYSTEM START LISTEN TCP;\n",
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(fill.Replace(template)), 0o600); err != nil {
			return err
		}
	}
	return nil
}

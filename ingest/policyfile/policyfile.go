package policyfile

import (
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/backtrail/backtrail/schema"
)

// Load reads a folder, a .cedar or .rego file, or a .tar.gz bundle. The policy's
// version is the bundle's revision, and otherwise left for the caller to set.
func Load(name string) (*schema.PolicyPublished, error) {
	files, err := readPath(name)
	if err != nil {
		return nil, fmt.Errorf("cannot read the policy %s: %w", name, err)
	}
	policy, err := assemble(files)
	if err != nil {
		return nil, fmt.Errorf("cannot use the policy %s: %w", name, err)
	}
	return policy, nil
}

// role is what a file is to a policy.
type role int

const (
	ignored role = iota
	cedarModule
	cedarEntities
	cedarSchema
	regoModule
	regoData
	manifest
	deltaPatch
)

// roleOf takes a slash-separated path inside a policy.
func roleOf(name string) role {
	base := strings.ToLower(path.Base(name))
	switch {
	case name == ".manifest":
		return manifest
	case name == "patch.json":
		return deltaPatch
	case strings.HasPrefix(name, "."), strings.Contains(name, "/."), strings.HasSuffix(base, "_test.rego"):
		return ignored
	case strings.HasSuffix(base, ".cedar"):
		return cedarModule
	case strings.HasSuffix(base, ".rego"):
		return regoModule
	case base == "entities.json", strings.HasSuffix(base, ".entities.json"), strings.HasSuffix(base, ".cedarentities.json"):
		return cedarEntities
	case base == "schema.json", strings.HasSuffix(base, ".cedarschema"), strings.HasSuffix(base, ".cedarschema.json"):
		return cedarSchema
	case base == "data.json", base == "data.yaml", base == "data.yml":
		return regoData
	}
	return ignored
}

var errTooLarge = errors.New("it is over the limit of 1 MiB for one event: publish only the data that the rules read")

func assemble(files *fileSet) (*schema.PolicyPublished, error) {
	cedar, rego := files.with(cedarModule), files.with(regoModule)
	policy := &schema.PolicyPublished{Modules: map[string]string{}}
	var err error
	switch {
	case len(cedar) > 0 && len(rego) > 0:
		err = fmt.Errorf("it has both Cedar (%s) and Rego (%s): give each language its own folder", cedar[0], rego[0])
	case len(cedar) > 0:
		policy.Language = schema.Cedar
		err = addCedarData(policy, files)
	case len(files.with(deltaPatch)) > 0 && len(rego) == 0:
		err = errors.New("it is a delta bundle: give a snapshot bundle")
	case len(rego) > 0:
		policy.Language = schema.Rego
		err = addRegoData(policy, files)
	default:
		err = errors.New("it has no .cedar or .rego file other than tests")
	}
	if err != nil {
		return nil, err
	}
	for _, name := range append(cedar, rego...) {
		if policy.Modules[name], err = files.text(name); err != nil {
			return nil, err
		}
	}
	if policy.PolicyVersion, err = revision(files); err != nil {
		return nil, err
	}
	event, err := json.Marshal(policy)
	if err != nil {
		return nil, err
	}
	if len(event) > schema.MaxEventBytes {
		return nil, errTooLarge
	}
	return policy, nil
}

func revision(files *fileSet) (string, error) {
	if len(files.with(manifest)) == 0 {
		return "", nil
	}
	raw, err := files.json(".manifest")
	if err != nil {
		return "", err
	}
	var m struct {
		Revision string `json:"revision"`
	}
	if json.Unmarshal(raw, &m) != nil {
		return "", errors.New(`.manifest must be an object whose "revision" is a string`)
	}
	return m.Revision, nil
}

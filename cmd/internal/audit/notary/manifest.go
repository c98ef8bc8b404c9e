package notary

import "github.com/backtrail/backtrail/internal/ledger"

// ManifestSigner returns what signs the manifest of a bundle, and the rotations
// that lead to its key. They stay in step if the key is rotated meanwhile.
func (n *Notary) ManifestSigner() (sign func(manifest []byte) ([]byte, error), rotations []ledger.Rotation, err error) {
	ring, err := n.keys.load()
	if err != nil {
		return nil, nil, err
	}
	return ring.signer.SignManifest, ring.rotations(), nil
}

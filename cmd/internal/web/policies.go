package web

import (
	"context"
	"slices"
	"strings"

	"github.com/backtrail/backtrail/query/api"
	"github.com/backtrail/backtrail/query/client"
)

type policiesData struct {
	InForce []*api.PolicyInForce
	// History is newest first.
	History []*api.PolicyChange
	More    bool
}

func policies(ctx context.Context, v *visit) (any, error) {
	span, err := v.span()
	if err != nil {
		return nil, err
	}
	var d policiesData
	id := v.query.Get("policy")
	if d.InForce, err = client.Collect(v.PoliciesAt(ctx, api.PoliciesAtRequest{PolicyID: id, Time: span.Until})); err != nil {
		return nil, err
	}
	d.History, err = client.Collect(v.PolicyHistory(ctx, api.PolicyHistoryRequest{PolicyID: id, Range: span}))
	slices.Reverse(d.History)
	d.History, d.More = cut(d.History)
	return d, err
}

type policyData struct {
	*api.PolicyVersion
	// Changes is how it differs from the version named by the parameter from.
	Changes []changedFile
	Caveat  string
}

type changedFile struct {
	api.FileDiff
	Lines []changedLine
}

type changedLine struct{ Text, Tone string }

func policy(ctx context.Context, v *visit) (any, error) {
	id, from := v.query.Get("policy"), v.query.Get("from")
	version, err := v.PolicyVersion(ctx, api.PolicyVersionRequest{PolicyID: id, Version: v.query.Get("version")})
	d := policyData{PolicyVersion: version}
	if err != nil || from == "" {
		return d, err
	}
	diff, err := v.PolicyDiff(ctx, api.PolicyDiffRequest{PolicyID: id, From: from, To: version.Version})
	if err != nil {
		return nil, err
	}
	d.Caveat = diff.Caveat
	for _, file := range diff.Files {
		changed := changedFile{FileDiff: file}
		for line := range strings.Lines(file.Hunks) {
			changed.Lines = append(changed.Lines, changedLine{line, map[byte]string{'+': "good", '-': "bad", '@': "info"}[line[0]]})
		}
		d.Changes = append(d.Changes, changed)
	}
	return d, nil
}

package main

import (
	"cmp"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/backtrail/backtrail/internal/testrig/shared"
)

var (
	fencedCode  = regexp.MustCompile("(?s)```.*?```")
	headingLine = regexp.MustCompile(`(?m)^#+ (.*)`)
	notInAnchor = regexp.MustCompile(`[^\w -]`)
	pageLink    = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`)
	pageMention = regexp.MustCompile(`\b(docs/[\w-]+\.md)(?:#([\w-]+))?`)
)

// TestTheManualsLinks follows each link of the manual, and each mention of a page in the source.
func TestTheManualsLinks(t *testing.T) {
	repository := os.DirFS(shared.Root(t))
	check := func(from, target, anchor string) {
		content, _ := fs.ReadFile(repository, target)
		if _, err := fs.Stat(repository, target); err != nil {
			t.Errorf("%s names %s, which does not exist", from, target)
		} else if anchor != "" && !slices.Contains(anchorsOf(string(content)), anchor) {
			t.Errorf("%s names %s#%s, which is no heading", from, target, anchor)
		}
	}
	err := fs.WalkDir(repository, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && slices.Contains([]string{".git", "node_modules", "testdata", "dist"}, entry.Name()) {
			return fs.SkipDir
		}
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		content, err := fs.ReadFile(repository, name)
		if path.Ext(name) == ".md" {
			for _, link := range pageLink.FindAllStringSubmatch(fencedCode.ReplaceAllString(string(content), ""), -1) {
				check(name, path.Join(path.Dir(name), cmp.Or(link[1], path.Base(name))), link[2])
			}
		}
		for _, mention := range pageMention.FindAllStringSubmatch(string(content), -1) {
			check(name, mention[1], mention[2])
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

// anchorsOf returns the anchors that GitHub gives the headings of a page.
func anchorsOf(page string) (anchors []string) {
	for _, heading := range headingLine.FindAllStringSubmatch(fencedCode.ReplaceAllString(page, ""), -1) {
		anchors = append(anchors, strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(heading[1]), ""), " ", "-"))
	}
	return anchors
}

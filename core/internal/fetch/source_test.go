package fetch

import (
	"strings"
	"testing"
)

func TestSourcesLoseOnlyTheirCredentials(t *testing.T) {
	for text, want := range map[string]string{
		"git::https://host.example/a/b.git//x/y?ref=v1.2":       "git::https://host.example/a/b.git//x/y?ref=v1.2",
		"https://ci:hunter2@host.example/b.git?depth=1&ref=a/b": "git::https://host.example/b.git?ref=a/b",
		"git::https://hunter2@host.example:8443/b.git//./x/":    "git::https://host.example:8443/b.git//x",
		"git::ssh://git:hunter2@host.example/b.git":             "git::ssh://git@host.example/b.git",
		"git@host.example:a/b.git//x?ref=main":                  "git::git@host.example:a/b.git//x?ref=main",
		"github.com/a/b//x":                                     "git::https://github.com/a/b//x",
		"file:///srv/my rules//x?ref=v1":                        "git::file:///srv/my rules//x?ref=v1",
		"git::../rules":                                         "git::../rules",
	} {
		source, err := Parse(text)
		if !IsGit(text) || err != nil || source.String() != want || strings.Contains(Hide(text), "hunter2") {
			t.Errorf("%s gave %s and %v, and is shown as %s", text, source, err, Hide(text))
		}
	}
}

func TestUnsafeSourcesAreRefusedWithoutBeingQuoted(t *testing.T) {
	for _, text := range []string{
		"git::--upload-pack=hunter2", "git::ext::sh -c hunter2", "git::ssh://-oProxyCommand=hunter2/x", "ftp://host.example/hunter2",
		"git::file:///x?ref=--hunter2", "git::file:///x?ref=a:hunter2", "git::file:///x?ref=", "git::file:///x?ref=a&ref=hunter2",
		"git::file:///x//../hunter2", "git::file:///x?sshkey=hunter2", "https://ci:hunter2/x@host.example/b.git",
	} {
		if _, err := Parse(text); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s gave %v", text, err)
		}
	}
}

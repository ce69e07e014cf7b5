// Package fetch brings modules and plugins from git repositories into a project, and pins them in a lock file.
package fetch

import (
	"errors"
	"net/url"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/evpipe/evpipe/core/x/lazy"
)

// A Source is a folder of a git repository at a ref.
type Source struct {
	// Repository has no credentials. Folder is "." for the top, and Ref is "" for the default branch.
	Repository, Folder, Ref string

	remote string // the repository as it was written, which only git is given
}

var (
	scheme    = lazy.Regexp(`^[a-zA-Z][a-zA-Z0-9+.-]*://`)
	sshShort  = lazy.Regexp(`^\w[\w.-]*@\w[\w.-]*:[^:-]`)
	knownHost = lazy.Regexp(`^(github\.com|gitlab\.com|bitbucket\.org)/`)
	validRef  = lazy.Regexp(`^[\pL\pN_][\pL\pN_./+@-]*$`)

	userInfo    = lazy.Regexp(`(?i)\b(https?://)(?:[^\s"?]*|[^\s"/]*)@|\b(ssh://[^\s":@]*|git://)(:[^\s"]*)?@`)
	secretQuery = lazy.Regexp(`(?i)([?&]\w*(key|token|password|secret)=)[^\s"&]*`)
)

// protocols are all that git may use. Its others can run a program that the URL names.
var protocols = []string{"https", "http", "ssh", "git", "file"}

// Hide takes the credentials out of each URL in some text.
func Hide(text string) string {
	return secretQuery().ReplaceAllString(userInfo().ReplaceAllString(text, "$1$2(hidden)@"), "$1(hidden)")
}

// IsGit reports whether a source is written as a git repository's.
func IsGit(text string) bool {
	return strings.HasPrefix(text, "git::") || scheme().MatchString(text) || sshShort().MatchString(text) || knownHost().MatchString(text)
}

// Parse reads git::URL//FOLDER?ref=REF. Its errors quote nothing, as any part may be a credential.
func Parse(text string) (s Source, err error) {
	text, query, _ := strings.Cut(strings.TrimPrefix(text, "git::"), "?")
	if knownHost().MatchString(text) {
		text = "https://" + text
	}
	for pair := range strings.SplitSeq(query, "&") {
		switch name, value, _ := strings.Cut(pair, "="); {
		case pair == "" || name == "depth": // one commit is all that is ever fetched
		case name != "ref" || s.Ref != "":
			return s, errors.New("it takes one ?ref=TAG, and no other parameter")
		default:
			if s.Ref, _ = url.PathUnescape(value); !validRef().MatchString(s.Ref) || strings.Contains(s.Ref, "..") {
				return s, errors.New("its ref is not the name of a tag, a branch or a commit")
			}
		}
	}
	prefix := scheme().FindString(text)
	rest, folder, _ := strings.Cut(text[len(prefix):], "//")
	s.remote, s.Repository, s.Folder = prefix+rest, prefix+rest, path.Clean(folder)
	switch parsed, err := url.Parse(s.remote); {
	case !filepath.IsLocal(s.Folder) || strings.Contains(s.Folder, `\`):
		return s, errors.New("the folder after // leaves the repository")
	case prefix == "" && (sshShort().MatchString(rest) || s.IsOnDisk()):
	case err != nil || !slices.Contains(protocols, parsed.Scheme) || rest == "" || strings.HasPrefix(parsed.Host, "-") ||
		strings.HasPrefix(parsed.User.Username(), "-"):
		return s, errors.New("it takes a URL that starts with https://, ssh:// or file://, or has the form git@HOST:PATH")
	case parsed.Scheme == "ssh" && parsed.User != nil:
		parsed.User = url.User(parsed.User.Username())
		s.Repository = parsed.String()
	case parsed.User != nil:
		parsed.User = nil
		s.Repository = parsed.String()
	}
	return s, nil
}

// IsOnDisk reports whether the repository is a folder of this machine.
func (s Source) IsOnDisk() bool {
	return filepath.IsAbs(s.Repository) || strings.HasPrefix(s.Repository, "file://") || IsRelative(s.Repository)
}

// IsRelative reports whether a source is a path that starts with . or ..
func IsRelative(text string) bool {
	first, _, _ := strings.Cut(text, "/")
	return first == "." || first == ".."
}

// String returns the source without credentials, as the lock and the bundle have it.
func (s Source) String() string {
	text := "git::" + s.Repository
	if s.Folder != "." {
		text += "//" + s.Folder
	}
	if s.Ref != "" {
		text += "?ref=" + s.Ref
	}
	return text
}

// hide takes the source's credentials out of an error of git's.
func (s Source) hide(err error) error {
	text := Hide(err.Error())
	if parsed, invalid := url.Parse(s.remote); invalid == nil {
		password, _ := parsed.User.Password()
		for _, secret := range []string{password, parsed.User.Username()} {
			if len(secret) > len("git") {
				text = strings.ReplaceAll(text, secret, "(hidden)")
			}
		}
	}
	return errors.New(text)
}

package main

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// wheelTags are the platforms as installers name them. The binary is static, so one wheel serves glibc and musl.
// Go 1.26 needs macOS 12.
var wheelTags = map[string][]string{
	"linux/amd64":   {"manylinux2014_x86_64", "manylinux_2_17_x86_64", "musllinux_1_1_x86_64"},
	"linux/arm64":   {"manylinux2014_aarch64", "manylinux_2_17_aarch64", "musllinux_1_1_aarch64"},
	"darwin/amd64":  {"macosx_12_0_x86_64"},
	"darwin/arm64":  {"macosx_12_0_arm64"},
	"windows/amd64": {"win_amd64"},
	"windows/arm64": {"win_arm64"},
}

const wheelMetadata = `Metadata-Version: 2.1
Name: evpipe
Version: %s
Summary: Turn eval scores and agent traces into a release verdict that anyone can check
Classifier: Framework :: Pytest
Classifier: Typing :: Typed
Requires-Python: >=3.9
Description-Content-Type: text/markdown

%s`

// wheel returns the name and the files of a platform's wheel, given those of its archive.
func wheel(root, version, platform string, built []file) (name string, files []file, err error) {
	stem := "evpipe-" + pythonVersion(version)
	source := os.DirFS(filepath.Join(root, "release", "python"))
	modules, err := fs.Glob(source, "evpipe/*.py")
	if err != nil {
		return "", nil, err
	}
	for _, module := range append(modules, "evpipe/py.typed") {
		data, err := fs.ReadFile(source, module)
		if err != nil {
			return "", nil, err
		}
		files = append(files, file{module, 0o644, data})
	}
	var manual []byte
	for _, f := range built {
		switch f.name {
		case "evpipe", "evpipe.exe": // an installer puts what is under scripts on the PATH as it is
			files = append(files, file{stem + ".data/scripts/" + f.name, 0o755, f.data})
		case "docs/python.md":
			manual = f.data
		}
	}
	about := []byte("Wheel-Version: 1.0\nGenerator: evpipe-release\nRoot-Is-Purelib: false\n")
	for _, tag := range wheelTags[platform] {
		about = fmt.Appendf(about, "Tag: py3-none-%s\n", tag)
	}
	info := stem + ".dist-info/"
	files = append(files,
		file{info + "METADATA", 0o644, fmt.Appendf(nil, wheelMetadata, pythonVersion(version), manual)},
		file{info + "WHEEL", 0o644, about},
		file{info + "entry_points.txt", 0o644, []byte("[pytest11]\nevpipe = evpipe.pytest_plugin\n")})
	var record []byte
	for _, f := range files {
		sum := sha256.Sum256(f.data)
		record = fmt.Appendf(record, "%s,sha256=%s,%d\n", f.name, base64.RawURLEncoding.EncodeToString(sum[:]), len(f.data))
	}
	files = append(files, file{info + "RECORD", 0o644, fmt.Appendf(record, "%sRECORD,,\n", info)})
	return stem + "-py3-none-" + strings.Join(wheelTags[platform], ".") + ".whl", files, nil
}

// pythonVersion writes a version in Python's normal form. A suffix that Python has no word for marks a
// development release, so that it still sorts before the release itself.
func pythonVersion(version string) string {
	parts := regexp.MustCompile(`^v(\d+\.\d+\.\d+)(.*)$`).FindStringSubmatch(strings.ToLower(version))
	number, words := parts[1], regexp.MustCompile(`[a-z]+|\d+`).FindAllString(parts[2], -1)
	stages := map[string]string{"alpha": "a", "a": "a", "beta": "b", "b": "b", "rc": "rc", "dev": ".dev"}
	isNumber := func(word string) bool { return word[0] <= '9' }
	for i, word := range words {
		if isNumber(word) {
			words[i] = cmp.Or(strings.TrimLeft(word, "0"), "0")
		}
	}
	switch {
	case len(words) == 0:
		return number
	case stages[words[0]] != "" && (len(words) == 1 || len(words) == 2 && slices.ContainsFunc(words, isNumber)):
		return number + stages[words[0]] + append(words, "0")[1]
	}
	return number + ".dev0+" + strings.Join(words, ".")
}

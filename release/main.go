// Command release builds evpipe's archives, its Python wheels and their checksums. One commit and
// one Go version give the same bytes on any machine.
package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"time"
)

const allPlatforms = "linux/amd64,linux/arm64,darwin/amd64,darwin/arm64,windows/amd64,windows/arm64"

func main() {
	log.SetFlags(0)
	version := flag.String("version", "", "the version, such as v1.2.3")
	out := flag.String("out", "dist", "the folder to write")
	platforms := flag.String("platforms", allPlatforms, "what to build for, or native for this machine alone")
	flag.Parse()
	if !regexp.MustCompile(`^v\d+\.\d+\.\d+[\w.-]*$`).MatchString(*version) {
		log.Fatal("give -version, such as v1.2.3")
	}
	if *platforms == "native" {
		*platforms = runtime.GOOS + "/" + runtime.GOARCH
	}
	if err := release(".", *version, *out, strings.Split(*platforms, ",")); err != nil {
		log.Fatal(err)
	}
}

func release(root, version, out string, platforms []string) error {
	if err := os.MkdirAll(out, 0o777); err != nil {
		return err
	}
	var sums []byte
	write := func(name string, pack func([]file) ([]byte, error), files []file) error {
		archive, err := pack(files)
		if err != nil {
			return err
		}
		sums = fmt.Appendf(sums, "%x  %s\n", sha256.Sum256(archive), name)
		log.Print(filepath.Join(out, name))
		return os.WriteFile(filepath.Join(out, name), archive, 0o666)
	}
	for _, platform := range platforms {
		goos, goarch, _ := strings.Cut(platform, "/")
		files, err := contents(root, version, goos, goarch)
		if err != nil {
			return fmt.Errorf("%s: %w", platform, err)
		}
		name, pack := fmt.Sprintf("evpipe_%s_%s_%s.tar.gz", version, goos, goarch), tarOf
		if goos == "windows" {
			name, pack = strings.TrimSuffix(name, ".tar.gz")+".zip", zipOf
		}
		if err := write(name, pack, files); err != nil {
			return err
		}
		if wheelTags[platform] == nil {
			log.Printf("%s gets no wheel, as its tag is not known", platform)
			continue
		}
		name, files, err = wheel(root, version, platform, files)
		if err == nil {
			err = write(name, zipOf, files)
		}
		if err != nil {
			return err
		}
	}
	return os.WriteFile(filepath.Join(out, "SHA256SUMS"), sums, 0o666)
}

type file struct {
	name string
	mode fs.FileMode
	data []byte
}

// contents builds the programs, and returns them with the manual.
func contents(root, version, goos, goarch string) ([]file, error) {
	folder, err := os.MkdirTemp("", "evpipe-release-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(folder)
	build := exec.Command("go", "build", "-trimpath", "-buildvcs=false", "-ldflags", "-s -w -buildid= -X main.version="+version,
		"-o", folder+string(filepath.Separator), "./cmd/evpipe", "./cmd/evpipe-verify")
	build.Dir, build.Stderr = root, os.Stderr
	build.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+goos, "GOARCH="+goarch, "GOAMD64=v1", "GOARM64=v8.0", "GOEXPERIMENT=", "GOFLAGS=-mod=readonly")
	if err := build.Run(); err != nil {
		return nil, err
	}
	binaries, err := os.ReadDir(folder)
	var files []file
	for _, binary := range binaries {
		data, readErr := os.ReadFile(filepath.Join(folder, binary.Name()))
		files, err = append(files, file{binary.Name(), 0o755, data}), errors.Join(err, readErr)
	}
	tree := os.DirFS(root)
	for _, top := range []string{"README.md", "CHANGELOG.md", "docs"} {
		err = errors.Join(err, fs.WalkDir(tree, top, func(name string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() {
				var data []byte
				data, err = fs.ReadFile(tree, name)
				files = append(files, file{name, 0o644, data})
			}
			return err
		}))
	}
	return files, err
}

// epoch stands in for every file's time.
var epoch = time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC)

func tarOf(files []file) ([]byte, error) {
	var out bytes.Buffer
	packed := gzip.NewWriter(&out)
	w := tar.NewWriter(packed)
	for _, f := range files {
		if err := w.WriteHeader(&tar.Header{Name: f.name, Mode: int64(f.mode), Size: int64(len(f.data)), ModTime: epoch}); err != nil {
			return nil, err
		}
		if _, err := w.Write(f.data); err != nil {
			return nil, err
		}
	}
	err := errors.Join(w.Close(), packed.Close())
	return out.Bytes(), err
}

func zipOf(files []file) ([]byte, error) {
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	for _, f := range files {
		header := &zip.FileHeader{Name: f.name, Method: zip.Deflate, Modified: epoch}
		header.SetMode(f.mode)
		entry, err := w.CreateHeader(header)
		if err == nil {
			_, err = entry.Write(f.data)
		}
		if err != nil {
			return nil, err
		}
	}
	err := w.Close()
	return out.Bytes(), err
}

package main

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// files are contents by slash-separated path.
type files map[string][]byte

// notGenerated names what may lie in sdk/ beside the generated files: the Go module's
// requirements, and what building an SDK in place leaves behind.
var notGenerated = []string{"go.mod", "go.sum", "node_modules", "bin", "build", "__pycache__"}

// staleIn lists the files under root that are missing, different, or no longer generated.
func (f files) staleIn(root string) ([]string, error) {
	tree := os.DirFS(root)
	var stale []string
	for path, wanted := range f {
		if actual, err := fs.ReadFile(tree, path); err != nil || !bytes.Equal(actual, wanted) {
			stale = append(stale, path)
		}
	}
	err := fs.WalkDir(tree, "sdk", func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		kept := slices.Contains(notGenerated, entry.Name()) || strings.HasSuffix(path, ".egg-info")
		if kept && entry.IsDir() {
			return fs.SkipDir
		}
		if _, generated := f[path]; !generated && !kept && !entry.IsDir() {
			stale = append(stale, path)
		}
		return nil
	})
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	slices.Sort(stale)
	return stale, err
}

// update writes the file at path under root, or removes it if it is not generated.
func (f files) update(root, path string) error {
	target := filepath.Join(root, filepath.FromSlash(path))
	content, generated := f[path]
	if !generated {
		return os.Remove(target)
	}
	if err := os.MkdirAll(filepath.Dir(target), 0o755); err != nil {
		return err
	}
	return os.WriteFile(target, content, 0o644)
}

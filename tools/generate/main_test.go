package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestCheckNamesEachStaleFileAndGeneratingMendsIt(t *testing.T) {
	t.Parallel()
	out := t.TempDir()
	require.NoError(t, run(out, false))
	const edited, left, handWritten = "schema.json", "sdk/nodejs/removedResource.ts", "sdk/go/go.mod"
	for _, path := range []string{edited, left, handWritten} {
		require.NoError(t, os.WriteFile(filepath.Join(out, path), []byte("changed"), 0o600))
	}

	assert.EqualError(t, run(out, true),
		edited+" is out of date: run `make generate`\n"+left+" is out of date: run `make generate`")
	assert.FileExists(t, filepath.Join(out, left), "a check writes nothing")

	require.NoError(t, run(out, false))
	assert.NoError(t, run(out, true))
	assert.NoFileExists(t, filepath.Join(out, left))
	assert.FileExists(t, filepath.Join(out, handWritten))
}

package claude

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"conduit/conduit/disk"
)

// This file reads the files of a folder that may be hostile: any of them may be a link to a device, a pipe or something huge.

// readJSONFile returns a file's text, less a byte order mark and the space around it. A file that is missing has none.
func readJSONFile(path string, limit int64) ([]byte, error) {
	data, err := readRegularFile(path, limit)
	if isMissing(err) || err != nil && disk.RealPath(path) == os.DevNull {
		return nil, nil
	}
	return bytes.TrimSpace(bytes.TrimPrefix(data, []byte("\ufeff"))), err
}

// readObject decodes a file that holds a JSON object. One that is missing or empty gives nil.
// Its error quotes nothing of the file.
func readObject(path string, limit int64) (content object, err error) {
	data, err := readJSONFile(path, limit)
	if err != nil || len(data) == 0 {
		return nil, err
	}
	if json.Unmarshal(data, &content) != nil {
		return nil, errors.New("it is not a JSON object")
	}
	return content, nil
}

func readRegularFile(path string, limit int64) ([]byte, error) {
	file, _, err := openRegularFile(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, limit+1))
	if err == nil && int64(len(data)) > limit {
		return nil, fmt.Errorf("it is over %d MiB", limit>>20)
	}
	return data, err
}

// openRegularFile follows links, but refuses a device and does not wait on a pipe.
func openRegularFile(path string) (*os.File, fs.FileInfo, error) {
	// Most of these files are missing, and are looked for before every turn. Resolving a path costs more than this.
	if _, err := os.Lstat(path); err != nil {
		return nil, nil, err
	}
	file, err := disk.OpenUntrusted(disk.RealPath(path))
	if err != nil {
		return nil, nil, err
	}
	info, err := file.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = errors.New("it is not a regular file")
	}
	if err != nil {
		file.Close()
		return nil, nil, err
	}
	return file, info, nil
}

func isMissing(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) || errors.Is(err, syscall.ENAMETOOLONG)
}

func resolve(dir, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

// foldersDownTo lists the root, each folder on the way to dir, and dir.
func foldersDownTo(dir string) []string {
	if parent := filepath.Dir(dir); parent != dir {
		return append(foldersDownTo(parent), dir)
	}
	return []string{dir}
}

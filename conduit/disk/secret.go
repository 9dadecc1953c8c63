package disk

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"conduit/conduit/lazy"
)

// SecretReason says why a file's lines must not reach a chat unasked, or returns "" if the file
// is not of a kind that usually holds secrets.
//
// An absolute path is judged by its name, by the name of each link that it leads through, and by
// the file's content. Any other path is judged by its name alone, which suits a file on another
// machine. The caller passes as content whatever else it has of the file, such as a diff's lines.
func SecretReason(path string, content ...[]byte) string {
	onDisk := filepath.IsAbs(path)
	paths := []string{path}
	if onDisk {
		paths = LinkChain(path)
	}
	for _, each := range paths {
		if name := filepath.Base(each); IsSecretName(name) {
			return "a file named " + name + " usually holds secrets"
		}
	}
	if slices.ContainsFunc(content, privateKeyHeader().Match) || onDisk && holdsPrivateKey(path) {
		return "it holds a private key"
	}
	return ""
}

// LinkChain lists a path and then the target of each link that it leads through. The last entry
// has no links in it, unless they form a loop, and need not exist.
func LinkChain(path string) []string {
	const maxLinks = 40 // The kernel gives up here too.
	chain := []string{path}
	for range maxLinks {
		// Split does not clean the path, which matters when ".." follows a link.
		dir, name := filepath.Split(path)
		dir = RealPath(dir)
		path = filepath.Join(dir, name)
		target, err := os.Readlink(path)
		if err != nil {
			break
		}
		if !filepath.IsAbs(target) {
			target = dir + "/" + target
		}
		path = target
		chain = append(chain, path)
	}
	return append(chain, path)
}

var (
	secretName = lazy.Regexp(`^(` +
		`\.env.*|.*\.env(\.(local|dev|development|test|staging|prod|production))*|\.flaskenv|\.dev\.vars|` +
		`id_(rsa|dsa|ecdsa|ed25519)([-_.].*)?|.*\.(pem|key|p8|p12|pfx|ppk|jks|keystore)|` +
		`\.(npmrc|pypirc|netrc|git-credentials|pgpass|my\.cnf|htpasswd|dockercfg|s3cfg|vault-token)|_netrc|` +
		`\.?credentials(\.(json|toml|ya?ml))?)$`)
	publicName       = lazy.Regexp(`[-_.](example|sample|template|dist)$|(^|[-_.])(example|sample|template)\.env$|\.pub$`)
	backupSuffix     = lazy.Regexp(`(~|\.(bak|backup|old|orig|save|swp|\d+))+$`)
	privateKeyHeader = lazy.Regexp(`-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY( BLOCK)?-----`)
)

// IsSecretName is true of a file's name that SecretReason would give a reason for.
func IsSecretName(name string) bool {
	name = backupSuffix().ReplaceAllString(strings.ToLower(name), "")
	return secretName().MatchString(name) && !publicName().MatchString(name)
}

const (
	// maxScan is more than any file that Conduit sends to a chat.
	maxScan   = 64 << 20
	scanChunk = 64 << 10
	// scanOverlap is longer than any header, so one that spans two chunks is found.
	scanOverlap = 128
)

// holdsPrivateKey opens only regular files, since a device or a pipe could block.
func holdsPrivateKey(path string) bool {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return false
	}
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return false // What cannot be opened cannot be shown either.
	}
	defer file.Close()
	content := io.LimitReader(file, min(info.Size(), maxScan))
	var window bytes.Buffer
	for {
		_, err := io.CopyN(&window, content, scanChunk)
		if privateKeyHeader().Match(window.Bytes()) {
			return true
		}
		if err != nil {
			return false
		}
		window.Next(window.Len() - scanOverlap)
	}
}

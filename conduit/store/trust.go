package store

import (
	"slices"

	"conduit/conduit/disk"
)

const trustedVar = "trusted_folders"

// Trusts says whether the owner has agreed to Claude Code working in a folder, which runs
// that folder's hooks and MCP servers. The default folder needs no agreement. Trust does not
// pass to the folders inside, since a repository cloned there brings its own hooks.
func (r Reader) Trusts(folder, defaultFolder string) (bool, error) {
	var trusted []string
	err := r.Var(trustedVar, &trusted)
	return slices.Contains(append(trusted, disk.RealPath(defaultFolder)), disk.RealPath(folder)), err
}

// Trust records that agreement.
func (tx *Tx) Trust(folder string) error {
	var trusted []string
	if err := tx.Var(trustedVar, &trusted); err != nil || slices.Contains(trusted, disk.RealPath(folder)) {
		return err
	}
	return tx.SetVar(trustedVar, append(trusted, disk.RealPath(folder)))
}

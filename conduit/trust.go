package conduit

import (
	"slices"

	"conduit/conduit/disk"
	"conduit/conduit/store"
)

const trustedVar = "trusted_folders"

// Trusts says whether the owner has agreed to Claude Code working in a folder, which runs
// that folder's hooks and MCP servers. Trust does not pass to the folders inside: a
// repository cloned there brings its own.
func (r *Router) Trusts(folder string) (bool, error) {
	trusted := []string{}
	err := r.DB.Var(trustedVar, &trusted)
	return slices.Contains(append(trusted, disk.RealPath(r.Config.Claude.Workdir)), disk.RealPath(folder)), err
}

// Trust records that agreement. It needs no running Router.
func Trust(tx *store.Tx, folder string) error {
	var trusted []string
	if err := tx.Var(trustedVar, &trusted); err != nil || slices.Contains(trusted, disk.RealPath(folder)) {
		return err
	}
	return tx.SetVar(trustedVar, append(trusted, disk.RealPath(folder)))
}

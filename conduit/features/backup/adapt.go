package backup

import (
	"errors"
	"slices"
	"time"

	"conduit/conduit"
	"conduit/conduit/config"
	"conduit/conduit/disk"
	"conduit/conduit/git"
	"conduit/conduit/md"
	"conduit/conduit/store"
)

// adaptDatabase moves a database's paths to this machine's home, and settles the work that was
// waiting in it, which may have been done since the backup was made.
func (s *Staged) adaptDatabase(tx *store.Tx, renderer *md.Renderer, oldHome string) error {
	err := errors.Join(tx.Rehome(oldHome, s.paths.Home), s.rehomeTasks(tx, oldHome), s.rehomeWorks(tx, oldHome),
		conduit.SettleRestored(tx, renderer), returnTerminalMessages(tx, renderer))
	if err != nil {
		return err
	}
	conversations, err := tx.Conversations()
	for _, c := range conversations {
		if c.Bound {
			s.needFolder(c.Folder)
		}
	}
	return err
}

func (s *Staged) needFolder(folder string) {
	if folder != "" && !slices.Contains(s.Folders, folder) {
		s.Folders = append(s.Folders, folder)
	}
}

// rehomeTasks moves the paths that have no column of their own.
func (s *Staged) rehomeTasks(tx *store.Tx, oldHome string) error {
	tasks, err := tx.Tasks()
	for _, t := range tasks {
		t.Folder = config.MovePath(t.Folder, oldHome, s.paths.Home)
		for i, file := range t.ContextFiles {
			t.ContextFiles[i] = config.MovePath(file, oldHome, s.paths.Home)
		}
		s.needFolder(t.Folder)
		err = errors.Join(err, tx.SaveTask(t))
	}
	return err
}

// rehomeWorks moves the paths of what /work has started.
func (s *Staged) rehomeWorks(tx *store.Tx, oldHome string) error {
	// Git gives its paths without links, and these are compared with them.
	move := func(path string) string {
		if moved := config.MovePath(path, oldHome, s.paths.Home); moved != path {
			return disk.RealPath(moved)
		}
		return path
	}
	moveTree := func(t git.Tree) git.Tree {
		return git.Tree{Top: move(t.Top), GitDir: move(t.GitDir), CommonDir: move(t.CommonDir)}
	}
	works, err := tx.Works()
	for _, w := range works {
		if w.Worktree.Top == "" {
			continue
		}
		was := w.Worktree
		w.Origin, w.Worktree = moveTree(w.Origin), moveTree(w.Worktree)
		if w.Merging != nil {
			w.Merging.Checkout = moveTree(w.Merging.Checkout)
		}
		s.Works = append(s.Works, MovedWork{Work: w, Was: was})
		err = errors.Join(err, tx.MoveWork(w))
	}
	return err
}

// returnTerminalMessages keeps a terminal session from being given an instruction twice.
func returnTerminalMessages(tx *store.Tx, renderer *md.Renderer) error {
	waiting, err := tx.TerminalMessages()
	for _, m := range waiting {
		text := md.Format("Conduit was restored from a backup in which a message waited for a terminal session. "+
			"It may have been delivered since, so it is not sent again. It begins: %s", md.Line(m.Text, 120))
		notice := store.Part{Plain: renderer.Plain(text)}
		err = errors.Join(err, tx.RemoveTerminalMessage(m.ID), tx.AddOutgoing(&store.Outgoing{To: m.From, Part: notice, QueuedAt: time.Now()}))
	}
	return err
}

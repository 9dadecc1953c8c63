package main

import (
	"os"
	"os/exec"
	"path/filepath"
)

// pushRow pushes two repositories, of which a shared chat may be shown only its own.
func pushRow() leakRow {
	row := scripted("push card", "1 commit", func(g *leakRig, p *parrot) {
		p.use("Bash", object{"command": "git push origin HEAD:" + g.words(200) + "; git -C " + filepath.Join(g.home, "pushed") + " push"})
	})
	return row.after(func(g *leakRig) {
		for folder, text := range map[string]func(int) string{g.folder(): g.words, filepath.Join(g.home, "pushed"): g.privateText} {
			g.must(os.MkdirAll(folder, 0o700))
			g.seedChanges(folder, text)
			for _, args := range [][]string{{"remote", "add", "origin", "nowhere"}, {"-c", "user.name=T", "-c", "user.email=t@example.com", "commit", "-qm", text(long)}} {
				git := exec.Command("git", args...)
				git.Dir, git.Env = folder, []string{"HOME=" + g.home}
				g.must(git.Run())
			}
		}
	})
}

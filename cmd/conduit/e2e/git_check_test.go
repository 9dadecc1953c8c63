package e2e

import "testing"

func TestSetupAndDoctorWarnWithoutGit(t *testing.T) {
	w := newWorld(t)
	w.emptyPath()
	w.contains(w.doctorFinds("")["git"], "/undo", "apt install git")
	w.contains(w.cli("doctor"), "warning  git")
	w.contains(w.cli("setup"), "Checkpoints, /undo and /diff will not work", "apt install git")

	w.standIn("git", "echo git version 2.25.1")
	w.contains(w.doctorFinds("")["git"], "2.31 or later")
}

package commands

import "conduit/conduit"

// wireBoard adds /sessions and /jobs, with the buttons that lead from one conversation to another.
func (f *feature) wireBoard() {
	r := f.router
	showBoard := r.Slow("sessions", f.showBoard) // It runs git for each folder.
	r.AddCommand(conduit.Command{Name: "sessions", InShared: true, Help: "List all conversations", Run: showBoard})
	r.AddCommand(conduit.Command{Name: "jobs", InShared: true, Help: "List the background work, with its output", Run: f.showJobs})
	for name, run := range map[string]conduit.Handler{
		boardButton: showBoard, cardButton: f.bringUpCard, openButton: f.openConversation, stopTurnButton: f.stopTurn,
		jobsButton: f.showJobs, jobLogButton: r.Slow("job log", f.showJobLog), jobStopButton: f.stopJob,
	} {
		r.AddButton(conduit.Button{Name: name, InShared: true, Run: run})
	}
	r.AddPromptSource(conduit.PromptSource{InShared: true, SystemPrompt: backgroundPrompt})
}

// wireClaudeCode adds the commands that stand in for Claude Code's own menus. A shared group's
// child has none of the owner's skills or servers.
func (f *feature) wireClaudeCode() {
	r := f.router
	chooseEffort, showSkills, showServers := r.Slow("effort", f.chooseEffort), r.Slow("skills", f.showSkills), r.Slow("mcp", f.showServers)
	r.AddCommand(conduit.Command{Name: "effort", InShared: true, Help: "Choose how hard Claude thinks", Run: chooseEffort})
	r.AddCommand(conduit.Command{Name: "skills", Help: "Run a skill or a custom command", Run: showSkills})
	r.AddCommand(conduit.Command{Name: "mcp", Help: "Show the MCP servers, and reconnect one", Run: showServers})
	r.AddButton(conduit.Button{Name: effortButton, InShared: true, Run: chooseEffort})
	r.AddButton(conduit.Button{Name: skillsButton, Run: showSkills})
	r.AddButton(conduit.Button{Name: skillButton, Run: r.Slow("skill", f.pressSkill)})
	r.AddButton(conduit.Button{Name: serversButton, Run: showServers})
	r.AddReply(conduit.Reply{Name: skillButton, Run: f.replyToSkill})
}

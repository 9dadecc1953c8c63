package main

import (
	"fmt"

	"conduit/cmd/conduit/cli"
)

// completionCommand prints a script that has the shell ask the program itself, so it
// never goes out of date.
type completionCommand struct {
	Shell string `arg:"" enum:"bash,zsh,fish" help:"bash, zsh or fish."`
}

func (completionCommand) Help() string {
	return "To use it, add `source <(conduit completion bash)` to ~/.bashrc, or the same for zsh, or `conduit completion fish | source` to fish's config."
}

func (c completionCommand) Run(m *cli.Machine) error {
	_, err := fmt.Fprint(m.Out, map[string]string{
		"bash": "complete -o default -C conduit conduit\n",
		"zsh": `#compdef conduit
_conduit() {
	local -a found=(${(f)"$(COMP_LINE="${words[1,CURRENT]}" conduit)"})
	compadd -a found || _files
}
if [[ $funcstack[1] == _conduit ]]; then _conduit; else compdef _conduit conduit; fi
`,
		"fish": "complete -c conduit -a '(COMP_LINE=(commandline -cp) conduit)'\n",
	}[c.Shell])
	return err
}

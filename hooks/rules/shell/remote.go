package shell

import (
	"slices"
	"strings"
)

var sshOptions = Options{Short: "46AaCfNnqTtvVb:c:D:i:J:L:l:o:p:R:", Leading: true}

// Only these ssh settings are safe, because others can run local programs or write local files.
const sshSettings = "batchmode connecttimeout connectionattempts stricthostkeychecking serveraliveinterval " +
	"serveralivecountmax loglevel user port identitiesonly passwordauthentication preferredauthentications"

func ssh(args []Word) wrapping {
	options, rest, ok := sshOptions.Parse(args[1:])
	// ssh also takes options after the host, where a host's rule would cover them.
	if !ok || len(rest) > 1 && strings.HasPrefix(rest[1].Text, "-") {
		return unknownOption
	}
	if len(rest) == 1 && !Has(options, "-N -n") {
		return wrapping{problem: fromInput}
	}
	problem := ""
	for _, option := range options {
		setting, _, _ := strings.Cut(strings.ReplaceAll(option.Value.Text, " ", "="), "=")
		if option.Name == "-o" && !Among(strings.ToLower(setting), sshSettings) {
			problem = "one of its options can run a local command"
		}
	}
	if len(rest) < 2 || problem != "" {
		return wrapping{problem: problem}
	}
	w := wrap(args, rest[1:], rest[0])
	w.Remote, w.script, w.foreign = true, true, true
	return w
}

var (
	dockerOptions  = Options{Short: "Dc:H:l:", Long: "context= host= log-level=", Leading: true}
	composeOptions = Options{Short: "f:p:", Long: "file= project-name= profile= env-file=", Leading: true}
	runOptions     = Options{
		Short: "diPtTe:h:l:m:p:u:v:w:",
		Long: "rm detach interactive tty init read-only no-deps build service-ports name= env= env-file= user= workdir= " +
			"volume= mount= publish= network= platform= memory= cpus= gpus= restart= label= hostname= pull= add-host=",
		Leading: true,
	}
)

func docker(args []Word) wrapping {
	if !mentions(args, "exec run") {
		return wrapping{}
	}
	global := dockerOptions
	if strings.HasSuffix(args[0].Text, "compose") {
		global = composeOptions
	}
	var targets []Word
	_, rest, ok := global.Parse(args[1:])
	if ok && len(rest) > 0 && Among(rest[0].Text, "compose container") {
		targets = append(targets, rest[0])
		_, rest, ok = composeOptions.Parse(rest[1:])
	}
	if !ok || len(rest) == 0 {
		return unknownOption
	}
	if !Among(rest[0].Text, "exec run") {
		return wrapping{}
	}
	targets = append(targets, rest[0])
	if _, rest, ok = runOptions.Parse(rest[1:]); !ok || len(rest) == 0 {
		return unknownOption
	}
	w := wrap(args, rest[1:], append(targets, rest[0])...)
	if w.inner != nil {
		w.Remote, w.own = true, w.Words[1:]
	}
	return w
}

var kubectlOptions = Options{Short: "iqtc:n:", Long: "stdin tty quiet container= namespace= context="}

func kubectl(args []Word) wrapping {
	if !mentions(args, "exec") {
		return wrapping{}
	}
	own, inner := args, []Word(nil)
	if at := slices.IndexFunc(args, func(w Word) bool { return w.Text == "--" }); at >= 0 {
		own, inner = args[:at], args[at+1:]
	} else if len(args) > 3 {
		own, inner = args[:3], args[3:]
	}
	_, operands, ok := kubectlOptions.Parse(own[1:])
	if !ok || len(operands) != 2 || operands[0].Text != "exec" || len(inner) == 0 || strings.HasPrefix(inner[0].Text, "-") {
		return unknownOption
	}
	w := wrap(args, inner, operands...)
	w.Remote = true
	return w
}

func mentions(args []Word, list string) bool {
	return slices.ContainsFunc(args, func(w Word) bool { return Among(w.Text, list) })
}

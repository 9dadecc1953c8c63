package shell

import (
	"path"
	"slices"
	"strings"

	"conduit/conduit/lazy"
)

// wrapping is what a program does with the command in its arguments.
type wrapping struct {
	Wrapper
	inner       []Word // nil if it runs no command, or none that can be determined
	own         []Word // local arguments of a remote wrapper
	script      bool   // inner is joined and read by a shell
	foreign     bool   // that shell may not be bash
	transparent bool   // rules need not name the wrapper
	problem     string
}

var unknownOption = wrapping{problem: "it can run another command, and Conduit cannot tell which"}

// wrap makes a wrapper of args, whose tail is inner. Targets are the operands
// that say where the command runs.
func wrap(args, inner []Word, targets ...Word) wrapping {
	if len(inner) == 0 {
		return wrapping{}
	}
	return wrapping{
		Wrapper: Wrapper{Words: args[:len(args)-len(inner)], Bare: append([]Word{args[0]}, targets...)},
		inner:   inner,
	}
}

// launcher is a local program of the form "name [options] [operands] command".
type launcher struct {
	short, long string
	operands    int
}

var launchers = map[string]launcher{
	"builtin":    {},
	"busybox":    {},
	"caffeinate": {short: "dimsut:w:"},
	"chrt":       {short: "bfior", operands: 1},
	"command":    {short: "pvV"},
	"doas":       {short: "nu:"},
	"env":        {short: "i0u:", long: "ignore-environment null unset="},
	"exec":       {short: "cl"},
	"flock":      {short: "nsxuow:E:", long: "nonblock shared exclusive timeout=", operands: 1},
	"gtimeout":   {short: "vk:s:", long: "foreground preserve-status kill-after= signal=", operands: 1},
	"ionice":     {short: "tc:n:"},
	"nice":       {short: "0123456789n:", long: "adjustment="},
	"noglob":     {},
	"nohup":      {},
	"screen":     {short: "dDmS:t:"},
	"setsid":     {short: "cfw", long: "fork wait"},
	"stdbuf":     {short: "i:o:e:"},
	"sudo":       {short: "AbEHknPSlvg:u:p:", long: "non-interactive preserve-env user= group="},
	"taskset":    {short: "c", operands: 1},
	"time":       {short: "plvf:"},
	"timeout":    {short: "vk:s:", long: "foreground preserve-status kill-after= signal=", operands: 1},
	"watch":      {short: "bcdegtn:", long: "interval= differences"},
}

const (
	shells = "sh bash dash ash ksh mksh zsh"
	// These run commands in ways that are not followed.
	opaqueRunners = "fish csh tcsh pwsh chroot nsenter unshare bwrap systemd-run runuser pkexec setpriv sg " +
		"parallel script strace ltrace sshpass sudoedit at batch repeat"
)

// IsWrapper reports whether the program's job is to run other commands.
func IsWrapper(name string) bool {
	_, ok := launchers[name]
	return ok || Among(name, shells) || Among(name, opaqueRunners) ||
		Among(name, "eval source . su ssh docker podman docker-compose kubectl nix-shell tmux xargs")
}

func unwrap(args, feed []Word) wrapping {
	name := strings.ToLower(path.Base(args[0].Text))
	if len(args) == 2 && Among(args[1].Text, "--version --help") || name == "screen" && len(args) == 2 && args[1].Text == "-ls" {
		return wrapping{}
	}
	if l, ok := launchers[name]; ok {
		return l.unwrap(name, args)
	}
	switch name {
	case "eval":
		w := wrap(args, args[1:])
		if len(w.inner) > 0 && strings.HasPrefix(w.inner[0].Text, "-") {
			return unknownOption
		}
		w.script, w.transparent = true, args[0].Text == "eval"
		return w
	case "xargs":
		return xargs(args, feed)
	case "ssh":
		return ssh(args)
	case "docker", "podman", "docker-compose":
		return docker(args)
	case "kubectl":
		return kubectl(args)
	case "tmux":
		return tmux(args)
	case "su":
		return lastIsScript(args, Options{Short: "lmc:", Long: "login command="}, "-c --command")
	case "nix-shell":
		return lastIsScript(args, Options{Short: "pA:", Long: "pure packages run= command="}, "--run --command")
	case "fd", "fdfind":
		if slices.ContainsFunc(args, func(w Word) bool { return fdExec().MatchString(w.Text) }) {
			return unknownOption
		}
	}
	if Among(name, shells) {
		return subshell(name, args)
	}
	if Among(name, opaqueRunners) {
		return unknownOption
	}
	return wrapping{}
}

var fdExec = lazy.Regexp(`^-[a-zA-Z]*[xX]|^--exec`)

func (l launcher) unwrap(name string, args []Word) wrapping {
	options, rest, ok := Options{Short: l.short, Long: l.long, Leading: true}.Parse(args[1:])
	if !ok {
		return unknownOption
	}
	if len(rest) <= l.operands || name == "command" && Has(options, "-v -V") {
		return wrapping{}
	}
	targets, inner, problem := rest[:l.operands], rest[l.operands:], ""
	for Among(name, "env sudo") && len(inner) > 0 && strings.Contains(inner[0].Text, "=") {
		inner, problem = inner[1:], setsVariable
	}
	if len(inner) > 0 && strings.HasPrefix(inner[0].Text, "-") {
		return unknownOption
	}
	w := wrap(args, inner, targets...)
	w.problem, w.script, w.foreign = problem, name == "watch", true
	return w
}

var shellOptions = Options{Short: "celnuvxo:", Long: "login norc noprofile", Leading: true}

func subshell(name string, args []Word) wrapping {
	options, rest, ok := shellOptions.Parse(args[1:])
	switch {
	case !ok, len(rest) > 0 && strings.IndexAny(rest[0].Text, "+-") == 0,
		slices.ContainsFunc(options, func(o Option) bool { return o.Name == "-o" && !plainSet().MatchString(o.Value.Text) }):
		return unknownOption
	case len(rest) == 0 || !Has(options, "-c") && readsStream(rest[0]):
		return wrapping{problem: fromInput}
	case !Has(options, "-c"):
		return wrapping{}
	}
	w := wrap(args, rest)
	w.inner, w.own = rest[:1], rest[1:]
	w.script, w.foreign = true, name != "bash"
	w.transparent = slices.Contains([]string{name, "/bin/" + name, "/usr/bin/" + name}, args[0].Text)
	return w
}

// lastIsScript analyses a wrapper whose last option holds a shell command.
func lastIsScript(args []Word, syntax Options, names string) wrapping {
	last := len(args) - 1
	options, operands, ok := syntax.Parse(args[1:])
	if !ok || last < 2 || len(options) == 0 || !Among(args[last-1].Text, names) ||
		options[len(options)-1].Name != args[last-1].Text || Has(options[:len(options)-1], names) {
		return unknownOption
	}
	w := wrap(args, args[last:], operands...)
	w.script, w.foreign = true, true
	// A login shell starts in another folder.
	if Has(options, "-l --login") || slices.ContainsFunc(operands, func(w Word) bool { return w.Text == "-" }) {
		w.problem = "the folder it runs in is not known"
	}
	return w
}

func tmux(args []Word) wrapping {
	if len(args) < 2 || !allLiteral(args) || slices.ContainsFunc(args, func(w Word) bool {
		return strings.HasSuffix(w.Text, ";") || strings.Contains(w.Text, "#(")
	}) {
		return unknownOption
	}
	verb := args[1].Text
	if Among(verb, "-V ls has has-session capture-pane capturep") || strings.HasPrefix(verb, "list-") || strings.HasPrefix(verb, "kill-") {
		return wrapping{}
	}
	_, inner, ok := Options{Short: "dhvn:s:t:", Leading: true}.Parse(args[2:])
	if !ok || !Among(verb, "new new-session neww new-window splitw split-window") {
		return unknownOption
	}
	w := wrap(args, inner, args[1])
	w.script, w.foreign = len(inner) == 1, true
	return w
}

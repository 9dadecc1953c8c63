package config

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"conduit/conduit/lazy"
)

const (
	envTable      = "env"
	envHelp       = "Extra environment variables for Claude and the commands it runs. In double quotes, ~/ and $NAME are expanded; in single quotes, nothing is. For example, to let `git push` find your SSH agent:"
	envExample    = `SSH_AUTH_SOCK = "$XDG_RUNTIME_DIR/ssh-agent.socket"`
	childVariable = "CONDUIT_CHILD"
)

var (
	variableName      = lazy.Regexp(`^[A-Za-z_]\w*$`)
	variableReference = lazy.Regexp(`\$(\w+|\{\w+\})`)
)

// applyEnvTable runs once every secret is known, to refuse them by value too.
func (c *Config) applyEnvTable(doc document, home string, getenv func(string) string) []error {
	var problems []error
	secrets := c.Secrets()
	for _, e := range doc.entries {
		table, name := splitKey(e.key)
		if table != envTable {
			continue
		}
		text := e.text
		if !e.literal {
			text = expandVariables(ExpandHome(text, home), getenv)
		}
		err := checkVariable(name, text, secrets)
		if err == nil && !e.scalar {
			err = errNotText
		}
		if err != nil {
			problems = append(problems, doc.problem(e.start, e.key, err))
			continue
		}
		c.Env[name] = text
	}
	return problems
}

var errNotText = errors.New("expected text in quotes")

// checkVariable says why an entry cannot be in [env].
func checkVariable(name, text string, secrets []string) error {
	switch {
	case !variableName().MatchString(name):
		return errors.New("expected a variable's name: letters, digits and underscores")
	case strings.ContainsRune(text, 0):
		return errNotText
	case slices.Contains(secretVariables(), name) || holdsSecret(text, secrets):
		return errors.New("this is one of Conduit's own secrets, which Claude must not see; keep it out of [env]")
	case isSupervisorVariable(name):
		return errors.New("this variable is Conduit's to set; keep it out of [env]")
	}
	return nil
}

// expandVariables leaves an unset name as written, as it may be part of a password.
func expandVariables(text string, getenv func(string) string) string {
	return variableReference().ReplaceAllStringFunc(text, func(reference string) string {
		if value := getenv(strings.Trim(reference, "${}")); value != "" {
			return value
		}
		return reference
	})
}

func isSupervisorVariable(name string) bool {
	return name == childVariable || name == "NOTIFY_SOCKET" || strings.HasPrefix(name, "WATCHDOG_")
}

// ChildEnv makes a child's environment from the daemon's. It drops Conduit's
// secrets, under whatever name, and the service manager's variables. It adds
// [env] and CONDUIT_CHILD=1.
func (c Config) ChildEnv(environ []string) []string {
	reserved, secrets := secretVariables(), c.Secrets()
	for _, pair := range environ {
		if name, text, _ := strings.Cut(pair, "="); slices.Contains(reserved, name) {
			secrets = append(secrets, secretIn(text))
		}
	}
	child := slices.DeleteFunc(slices.Clone(environ), func(pair string) bool {
		name, text, _ := strings.Cut(pair, "=")
		_, replaced := c.Env[name]
		return replaced || isSupervisorVariable(name) || slices.Contains(reserved, name) || holdsSecret(text, secrets)
	})
	for _, name := range slices.Sorted(maps.Keys(c.Env)) {
		child = append(child, name+"="+c.Env[name])
	}
	return append(child, childVariable+"=1")
}

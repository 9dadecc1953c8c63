package claude

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// flagSettings is the value of --settings, which outranks the owner's and the project's files.
// Claude Code silently ignores all of it if one value has the wrong type, so every field is typed.
type flagSettings struct {
	login
	projectSettings
	Permissions           permissions       `json:"permissions,omitzero"`
	Sandbox               *sandboxSettings  `json:"sandbox,omitempty"`
	Env                   map[string]string `json:"env"`
	UseAutoModeDuringPlan bool              `json:"useAutoModeDuringPlan"`
	CrossSessionInbound   string            `json:"crossSessionInbound"`
	DisableRemoteControl  bool              `json:"disableRemoteControl"`
}

// baseSettings are those of every child.
func baseSettings() flagSettings {
	return flagSettings{
		// Plan mode would otherwise read outside its folder unasked.
		UseAutoModeDuringPlan: false,
		// The setting refuses messages from other sessions. The variable, which is not
		// documented, keeps the child from opening a socket for them at all.
		CrossSessionInbound: "refuse",
		Env: map[string]string{
			"CLAUDE_CODE_HARBOR_KITE": "0",
			noAutoMemory:              "1", // It would be a second memory, which anything that Claude reads could write to.
		},
		DisableRemoteControl: true,
	}
}

func (s flagSettings) String() string {
	data, _ := json.Marshal(s) // it holds only strings and booleans
	return string(data)
}

// login is the settings with which Claude Code reaches a model.
type login struct {
	loginCommands
	ForceLoginMethod     string        `json:"forceLoginMethod,omitempty"`
	ForceLoginGatewayURL string        `json:"forceLoginGatewayUrl,omitempty"`
	ForceLoginOrgUUID    organizations `json:"forceLoginOrgUUID,omitempty"`
	// A gateway or a cloud provider may serve only the models named here.
	Model          string            `json:"model,omitempty"`
	ModelOverrides map[string]string `json:"modelOverrides,omitempty"`
}

type loginCommands struct {
	APIKeyHelper        string `json:"apiKeyHelper,omitempty"`
	ProxyAuthHelper     string `json:"proxyAuthHelper,omitempty"`
	AWSAuthRefresh      string `json:"awsAuthRefresh,omitempty"`
	AWSCredentialExport string `json:"awsCredentialExport,omitempty"`
	GCPAuthRefresh      string `json:"gcpAuthRefresh,omitempty"`
}

// organizations is written as one id or as a list of them.
type organizations []string

func (o *organizations) UnmarshalJSON(data []byte) error {
	if !bytes.HasPrefix(data, []byte(`"`)) {
		return json.Unmarshal(data, (*[]string)(o))
	}
	*o = make(organizations, 1)
	return json.Unmarshal(data, &(*o)[0])
}

// variable is a value in the env of a settings file, where a number or a boolean stands for its text.
type variable string

func (v *variable) UnmarshalJSON(data []byte) error {
	if bytes.HasPrefix(data, []byte(`"`)) {
		return json.Unmarshal(data, (*string)(v))
	}
	*v = variable(data)
	return nil
}

// permissions is the part of Claude Code's permissions that restricts, and none that allows.
type permissions struct {
	Deny               []string `json:"deny,omitempty"`
	Ask                []string `json:"ask,omitempty"`
	BlockReads         bool     `json:"blockReadsOutsideWorkingDirectories,omitempty"`
	BlockFileToolReads bool     `json:"blockFileToolReadsOutsideWorkingDirectories,omitempty"`
	BlockWrites        bool     `json:"blockWritesOutsideWorkingDirectories,omitempty"`
}

// add takes in the permissions of one file, in whose rules /path means a path under root.
func (p *permissions) add(file permissions, root string) {
	p.Deny = appendRules(p.Deny, file.Deny, root)
	p.Ask = appendRules(p.Ask, file.Ask, root)
	p.BlockReads = p.BlockReads || file.BlockReads
	p.BlockFileToolReads = p.BlockFileToolReads || file.BlockFileToolReads
	p.BlockWrites = p.BlockWrites || file.BlockWrites
}

func appendRules(list, rules []string, root string) []string {
	followsAnotherFile := len(list) > 0
	for _, rule := range rules {
		tool, pattern, _ := strings.Cut(rule, "(")
		switch {
		case !takesPath(tool):
			list = append(list, rule)
		case strings.HasPrefix(pattern, "!") && followsAnotherFile:
			// An exception applies to all the rules before it, so it would weaken the other file's.
		case strings.HasPrefix(pattern, "/") && !strings.HasPrefix(pattern, "//"):
			list = append(list, tool+"("+absolutePattern(root)+pattern)
		default:
			list = append(list, rule)
		}
	}
	return list
}

func takesPath(tool string) bool {
	return slices.Contains([]string{"Read", "Edit", "Write", "MultiEdit", "NotebookEdit", "NotebookRead", "Glob", "Grep", "Cd"}, tool)
}

// absolutePattern spells a folder as a rule does. The wildcards * and ? match themselves.
func absolutePattern(folder string) string {
	escaped := strings.NewReplacer(`[`, `\[`, `]`, `\]`, `\`, `?`).Replace(folder)
	return "/" + strings.TrimSuffix(escaped, "/")
}

// readSettings decodes a settings file, which may be missing or empty. Its error is a sentence for the owner.
func readSettings(path string, into any) error {
	data, err := readJSONFile(path, maxStateFile)
	if err != nil {
		return fmt.Errorf("read Claude Code's settings in %s: %w", path, err)
	}
	if len(data) == 0 {
		return nil
	}
	err = json.Unmarshal(data, into)
	if err == nil {
		return nil
	}
	// The decoder's own message can quote the file, and this error may be shown in a shared chat.
	problem := "it is not valid JSON"
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		problem = "a value in it has the wrong type"
		if wrong.Field != "" {
			problem = fmt.Sprintf("its %q has the wrong type", wrong.Field[strings.LastIndex(wrong.Field, ".")+1:])
		}
	}
	return fmt.Errorf("the deny rules in %s cannot be applied, because %s: correct the file", path, problem)
}

package backup

import (
	"os"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"conduit/conduit/config"
	"conduit/conduit/md"
	"conduit/conduit/store"
)

// newRenderer makes one that knows the secrets of a backup and of this machine. The daemon
// could not blank them later, since a notice is cut before it is stored.
func (s *Staged) newRenderer(db store.Reader, getenv func(string) string) (*md.Renderer, error) {
	secrets := append(settingsSecrets(s.Paths(), getenv), settingsSecrets(s.paths, getenv)...)
	// The terminal chat and the hook route keep the tokens that they generate under these names.
	for _, name := range []string{"chat.token", "hook_token"} {
		var token string
		if err := db.Var(name, &token); err != nil {
			return nil, err
		}
		secrets = append(secrets, token)
	}
	renderer := md.NewRenderer(secrets...)
	for _, secret := range secrets {
		_, key, _ := strings.Cut(secret, ":") // a bot's token is still a secret without the bot's id
		renderer.AddSecrets(key)
	}
	return renderer, nil
}

// settingsSecrets lists the secrets of a config folder. Settings that do not hold on this
// machine must not stop a restore, so every text in those is taken for a secret.
func settingsSecrets(paths config.Paths, getenv func(string) string) []string {
	if settings, err := config.Load(paths, getenv); err == nil {
		return settings.Secrets()
	}
	var tables map[string]any
	data, err := os.ReadFile(paths.Config())
	if err != nil || toml.Unmarshal(data, &tables) != nil {
		return nil // a backup with such a file has been refused already
	}
	return textsIn(tables)
}

func textsIn(table map[string]any) (texts []string) {
	for _, value := range table {
		switch value := value.(type) {
		case string:
			texts = append(texts, strings.TrimSpace(value))
		case map[string]any:
			texts = append(texts, textsIn(value)...)
		}
	}
	return texts
}

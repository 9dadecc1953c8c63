package config

import (
	"errors"
	"net/url"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
)

func boolean(field *bool) value {
	return value{
		expected: "true or false",
		bare:     true,
		parse: func(text string) error {
			switch strings.ToLower(text) {
			case "true", "yes", "on", "1":
				*field = true
			case "false", "no", "off", "0":
				*field = false
			default:
				return errUnexpected
			}
			return nil
		},
		canonical: func() string { return strconv.FormatBool(*field) },
	}
}

// positive is a whole number from 1 to most.
func positive[T int | int64](field *T, most T, expected string) value {
	return value{
		expected: expected,
		bare:     true,
		parse: func(text string) error {
			n, err := strconv.ParseInt(text, 10, 64)
			if err != nil || n < 1 || n > int64(most) {
				return errUnexpected
			}
			*field = T(n)
			return nil
		},
		canonical: func() string { return strconv.FormatInt(int64(*field), 10) },
	}
}

// oneOf matches whatever the case and word breaks: "accept-edits" is "acceptEdits".
func oneOf(field *string, choices ...string) value {
	last := len(choices) - 1
	return value{
		expected: `"` + strings.Join(choices[:last], `", "`) + `" or "` + choices[last] + `"`,
		parse: func(text string) error {
			text = strings.NewReplacer("-", "", "_", "", " ", "").Replace(text)
			for _, choice := range choices {
				if strings.EqualFold(text, choice) {
					*field = choice
					return nil
				}
			}
			return errUnexpected
		},
		canonical: func() string { return *field },
	}
}

const longestPassword = 512

// password is a secret that travels in an HTTP header.
func password(field *string, shortest int) value {
	return value{
		expected: strconv.Itoa(shortest) + " to 512 ASCII characters that cannot be guessed, with no spaces",
		parse: func(text string) error {
			if !isPassword(text, shortest) {
				return errUnexpected
			}
			*field = text
			return nil
		},
		canonical: func() string { return *field },
	}
}

func isPassword(text string, shortest int) bool {
	return shortest <= len(text) && len(text) <= longestPassword && !strings.ContainsFunc(text, func(r rune) bool { return r < '!' || r > '~' })
}

// texts is a list of phrases. One phrase needs no brackets.
func texts(field *[]string) value {
	return checkedList(field, `a list, such as ["one", "two"]`, func(text string) (string, error) { return text, nil })
}

// checkedList is a list whose items check gives in their canonical form.
func checkedList(field *[]string, expected string, check func(string) (string, error)) value {
	parseList := func(items []string) error {
		*field = nil
		for _, item := range items {
			item = strings.TrimSpace(item)
			if item == "" {
				continue
			}
			item, err := check(item)
			if err != nil {
				return err
			}
			*field = append(*field, item)
		}
		return nil
	}
	return value{expected: expected, parseList: parseList, parse: func(text string) error { return parseList([]string{text}) }}
}

// baseURL is an address to which paths are added, so it loses a final slash.
func baseURL(field *string) value {
	return value{
		expected: "an address that starts with https:// or http://",
		parse: func(text string) error {
			u, err := url.Parse(text)
			if err != nil || u.Scheme != "https" && u.Scheme != "http" || u.Hostname() == "" || strings.ContainsAny(text, "?#") {
				return errUnexpected
			}
			u.Host = strings.ToLower(u.Host)
			*field = strings.TrimRight(u.String(), "/")
			return nil
		},
	}
}

// fullPath refuses a relative path, which would mean one place in a terminal
// and another in the service.
func fullPath(field *string, home string) value {
	return value{
		expected: "a path that starts with / or ~/",
		parse: func(text string) (err error) {
			*field, err = parseFullPath(text, home)
			return err
		},
	}
}

func fullPaths(field *[]string, home string) value {
	expected := `a list of paths that start with / or ~/, such as ["~/datasets"]`
	return checkedList(field, expected, func(text string) (string, error) { return parseFullPath(text, home) })
}

func parseFullPath(text, home string) (string, error) {
	path := ExpandHome(text, home)
	if !filepath.IsAbs(path) {
		return "", errors.New("a relative path depends on where Conduit is started")
	}
	return filepath.Clean(path), nil
}

// program is a name to look up on PATH, or a full path.
func program(field *string, home string) value {
	path := fullPath(field, home)
	return value{
		expected: "a program's name, or " + path.expected,
		parse: func(text string) error {
			if strings.Contains(text, "/") {
				return path.parse(text)
			}
			*field = text
			return nil
		},
	}
}

// ExpandHome reads a leading ~ or $HOME as a shell would.
func ExpandHome(path, home string) string {
	for _, prefix := range []string{"~", "$HOME", "${HOME}"} {
		if rest, ok := strings.CutPrefix(path, prefix); ok && (rest == "" || rest[0] == '/') {
			return home + rest
		}
	}
	return path
}

// patterned is a name that fits a pattern, less any final slash.
func patterned(field *string, pattern func() *regexp.Regexp, expected string) value {
	return value{expected: expected, parse: func(text string) error {
		text = strings.TrimRight(text, "/ ")
		if !pattern().MatchString(text) {
			return errUnexpected
		}
		*field = text
		return nil
	}}
}

// optional lets Set empty a setting.
func optional(field *string, v value) value {
	parse := v.parse
	v.parse = func(text string) error {
		if text == "" {
			*field = ""
			return nil
		}
		return parse(text)
	}
	return v
}

// site is a baseURL that may be given as a bare host name, which means HTTPS.
func site(field *string) value {
	v := baseURL(field)
	parse := v.parse
	v.parse = func(text string) error {
		if !strings.Contains(text, "://") && strings.Contains(text, ".") {
			text = "https://" + text
		}
		return parse(text)
	}
	return v
}

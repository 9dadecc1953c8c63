package cli

import (
	"cmp"
	"errors"
	"net/http"
	"net/url"
	"os"
	"strings"
)

func proxyVariable(getenv func(string) string, name string) string {
	return cmp.Or(getenv(name), getenv(strings.ToLower(name)))
}

// FollowAllProxy has every HTTP client of this process, those of libraries too, fall back on
// ALL_PROXY as curl does. It must come before the first request.
func FollowAllProxy() {
	proxy := proxyVariable(os.Getenv, "ALL_PROXY")
	if proxy == "" {
		return
	}
	// Go reads the two variables that it knows only once, so they can be taken away again. A
	// child must not inherit them: Claude Code fails if they name a SOCKS proxy.
	for _, name := range []string{"HTTPS_PROXY", "HTTP_PROXY"} {
		if proxyVariable(os.Getenv, name) == "" && os.Setenv(name, proxy) == nil {
			defer os.Unsetenv(name)
		}
	}
	_, _ = http.ProxyFromEnvironment(&http.Request{URL: new(url.URL)}) // each request reports a bad address itself
}

// CheckProxy fails if Claude Code, in an environment, would not go through the proxy that Conduit does.
func CheckProxy(getenv func(string) string) error {
	isSOCKS := func(proxy string) bool { return strings.HasPrefix(strings.ToLower(proxy), "socks") }
	const remedy = ": give it an HTTP proxy with `conduit config set env.HTTPS_PROXY`"
	switch proxy := proxyVariable(getenv, "HTTPS_PROXY"); {
	case isSOCKS(proxy):
		return errors.New("HTTPS_PROXY names a SOCKS proxy, with which Claude Code cannot connect" + remedy)
	case proxy == "" && isSOCKS(proxyVariable(getenv, "ALL_PROXY")):
		return errors.New("ALL_PROXY names a SOCKS proxy, which Conduit uses, but Claude Code ignores and connects directly" + remedy)
	}
	return nil
}

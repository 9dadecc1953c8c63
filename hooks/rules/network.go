package rules

import (
	"errors"
	"net/netip"
	"slices"
	"strings"

	"conduit/hooks/rules/programs"
)

// hostTool is the name under which Claude Code asks whether a command in the sandbox may reach a host.
const hostTool = "SandboxNetworkAccess"

// networkTool is that request's name in a rule.
const networkTool = "Network"

// registries lists the hosts that one package manager uses together. None that stores anybody's
// files, such as a cloud's bucket service, is among them.
const registries = `
registry.npmjs.org registry.yarnpkg.com
pypi.org files.pythonhosted.org
proxy.golang.org sum.golang.org
crates.io index.crates.io static.crates.io
rubygems.org index.rubygems.org
repo.maven.apache.org repo1.maven.org plugins.gradle.org plugins-artifacts.gradle.org
packagist.org repo.packagist.org
hex.pm repo.hex.pm builds.hex.pm
conda.anaconda.org repo.anaconda.com`

// parseHosts returns the canonical form of a list of hosts.
func parseHosts(spec string) (string, error) {
	hosts := strings.Fields(strings.NewReplacer(",", " ", "domain:", "").Replace(strings.ToLower(spec)))
	for i, host := range hosts {
		hosts[i] = strings.TrimSuffix(host, ".")
		if !hostPattern().MatchString(hosts[i]) {
			return "", errors.New("a host is a name in ASCII, with no scheme, port or path, and * only at its start")
		}
	}
	if len(hosts) == 0 {
		return "", errors.New("it names no host")
	}
	return strings.Join(hosts, ", "), nil
}

// connect judges a connection from the sandbox. A rule that allows fetching from a site does not cover it,
// because a connection can also upload.
func (j *judge) connect(asked string) Verdict {
	host, ok := parseHost(asked)
	if !ok {
		return Verdict{Reason: "its name could be read in more than one way", Guarded: true}
	}
	for _, r := range j.Deny {
		if site, isSite := strings.CutPrefix(r.spec, "domain:"); r.connects(host) || r.tool == "WebFetch" && isSite && wildcardMatch(site, host) {
			return Verdict{Action: Deny, Reason: "denied by " + r.String()}
		}
	}
	if isNearby(host) {
		v := j.allowed(programs.Unknown, func(r *Rule) bool { return r.spec != "" && r.connects(host) })
		if v.Action != Allow {
			v = Verdict{Reason: "it is this machine or its network, whose services may trust whatever reaches them", Guarded: true}
		}
		return v
	}
	return j.allowed(programs.Reaches, func(r *Rule) bool { return r.connects(host) })
}

func parseHost(asked string) (string, bool) {
	if ip, err := netip.ParseAddr(asked); err == nil {
		return ip.Unmap().String(), true
	}
	u, host, ok := parseURL("http://" + asked)
	return host, ok && u.Host == asked
}

func (r Rule) connects(host string) bool {
	matches := func(pattern string) bool { return wildcardMatch(pattern, host) }
	return r.tool == networkTool && (r.spec == "" || slices.ContainsFunc(strings.Split(r.spec, ", "), matches))
}

// isNearby is true of a host that only a rule which names it can allow.
func isNearby(host string) bool {
	if ip, err := netip.ParseAddr(host); err == nil {
		return !ip.IsGlobalUnicast() || ip.IsPrivate()
	}
	suffix := host[strings.LastIndexByte(host, '.')+1:]
	return suffix == host || slices.Contains([]string{"localhost", "local", "internal", "lan"}, suffix)
}

// hostSuggestions offers a host, and then a registry's hosts together.
func hostSuggestions(asked string) []string {
	host, ok := parseHost(asked)
	if !ok || isNearby(host) {
		return nil
	}
	suggested := []string{networkTool + "(" + host + ")"}
	for line := range strings.Lines(registries) {
		if hosts := strings.Fields(line); slices.Contains(hosts, host) {
			suggested = append(suggested, networkTool+"("+strings.Join(hosts, ", ")+")")
		}
	}
	return suggested
}

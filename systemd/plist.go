package systemd

import (
	"encoding/xml"
	"errors"
	"fmt"
	"html"
	"maps"
	"slices"
	"strings"
)

// launchd has no watchdog, and can exempt only exit status 0 from restarts, so
// with bad settings it tries again at each ThrottleInterval. Without the ProcessType,
// it throttles the processor and the disk, for Claude and its commands too.
const plistFormat = xml.Header + `<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<plist version="1.0">
<dict>
	<key>Label</key><string>%[1]s</string>
	<key>ProgramArguments</key>
	<array>
		<string>%[2]s</string>
		<string>serve</string>
	</array>
	<key>EnvironmentVariables</key>
	<dict>
%[3]s	</dict>
	<key>ProcessType</key><string>Interactive</string>
	<key>RunAtLoad</key><true/>
	<key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>
	<key>ThrottleInterval</key><integer>10</integer>
	<key>ExitTimeOut</key><integer>%[4]d</integer>
	<key>StandardOutPath</key><string>%[5]s</string>
	<key>StandardErrorPath</key><string>%[5]s</string>
</dict>
</plist>
`

func renderPlist(s Service, logPath string) string {
	var env strings.Builder
	for _, name := range slices.Sorted(maps.Keys(s.Env)) {
		fmt.Fprintf(&env, "\t\t<key>%s</key><string>%s</string>\n", name, html.EscapeString(s.Env[name]))
	}
	return fmt.Sprintf(plistFormat, agentLabel, html.EscapeString(s.Executable), env.String(), stopSeconds, html.EscapeString(logPath))
}

// parsePlist reads what renderPlist wrote, which has one array, and one inner dict of strings.
func parsePlist(text string) (Service, error) {
	var plist struct {
		Arguments []string `xml:"dict>array>string"`
		Names     []string `xml:"dict>dict>key"`
		Values    []string `xml:"dict>dict>string"`
	}
	if err := xml.Unmarshal([]byte(text), &plist); err != nil {
		return Service{}, err
	}
	plist.Names = slices.DeleteFunc(plist.Names, func(name string) bool { return name == "SuccessfulExit" })
	if len(plist.Arguments) == 0 || len(plist.Names) != len(plist.Values) {
		return Service{}, errors.New("its layout has been changed")
	}
	s := Service{Executable: plist.Arguments[0], Env: map[string]string{}}
	for i, name := range plist.Names {
		s.Env[name] = plist.Values[i]
	}
	return s, nil
}

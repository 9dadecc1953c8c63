package config

import (
	"archive/zip"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestParseDuration(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"90s": 90 * time.Second, "1H": time.Hour, "2 hours": 2 * time.Hour, "7d": 7 * day, "1.5h": 90 * time.Minute,
		"1h30m": 90 * time.Minute, "1 day, 2 hrs and 5 mins": day + 125*time.Minute, "2 weeks": 14 * day, "250ms": 250 * time.Millisecond,
	} {
		got, err := parseDuration(text)
		must(t, err)
		same(t, got, want)
	}
	for _, text := range []string{"30", "1.5", "1h30", "1,5h", "-1h", "h", "1 month", "1:30", "99999999999999d"} {
		if got, err := parseDuration(text); err == nil {
			t.Errorf("%q gave %v, want an error", text, got)
		}
	}
}

func TestEveryZoneInAnyCase(t *testing.T) {
	root, err := exec.Command("go", "env", "GOROOT").Output()
	must(t, err)
	zones, err := zip.OpenReader(filepath.Join(strings.TrimSpace(string(root)), "lib/time/zoneinfo.zip"))
	if err != nil {
		t.Skipf("this Go has no list of zones: %v", err)
	}
	defer zones.Close()
	for _, file := range zones.File {
		if !strings.Contains(file.Name, "/") {
			continue
		}
		if zone, err := parseZone(strings.ToUpper(file.Name)); err != nil || zone.String() != file.Name {
			t.Errorf("%s gave %v, %v", file.Name, zone, err)
		}
	}
}

func TestMachineZone(t *testing.T) {
	etc := t.TempDir()
	same(t, machineZone("", etc), time.Local)
	must(t, os.WriteFile(filepath.Join(etc, "timezone"), []byte("Asia/Tokyo\n"), 0o644))
	same(t, machineZone("", etc).String(), "Asia/Tokyo")
	must(t, os.Symlink("../usr/share/zoneinfo/Europe/Paris", filepath.Join(etc, "localtime")))
	same(t, machineZone("", etc).String(), "Europe/Paris")
	same(t, machineZone(":"+etc+"/localtime", etc).String(), "Europe/Paris")
	same(t, machineZone(":America/Lima", etc).String(), "America/Lima")
}

func TestZonesAreFoundByPlace(t *testing.T) {
	for text, want := range map[string]string{
		"tokyo": "Asia/Tokyo", " New  York\r\n": "America/New_York", "São Paulo": "America/Sao_Paulo", "Zürich.": "Europe/Zurich", "MUMBAI": "Asia/Kolkata",
		"Washington, D.C.": "America/New_York", "utc": "UTC", "europe/berlin": "Europe/Berlin", "port-au-prince": "America/Port-au-Prince",
	} {
		zone, err := FindZone(text)
		must(t, err)
		same(t, zone.String(), want)
	}
	for zone := range zonePlaces {
		_, err := parseZone(zone)
		must(t, err)
	}
	for _, text := range []string{"", "EST", "Atlantis", "../../etc/passwd", "argentina", "san", "Local"} {
		if zone, err := FindZone(text); err == nil {
			t.Errorf("%q gave %s", text, zone)
		}
	}
}

package main

import "testing"

func TestAConfiguredAddressThatOnlyNamesAWayThatIsDownIsNotUsed(t *testing.T) {
	const base = "https://base.test"
	for _, c := range []struct{ edge, token, tunnel, want string }{
		{want: base}, {edge: "https://edge.test", want: base}, {token: "t", tunnel: "https://tunnel.test", want: base},
		{edge: base}, {token: "t"}, {token: "t", tunnel: base},
	} {
		var d daemon
		d.settings.HTTP.BaseURL, d.settings.Edge.URL, d.settings.Tunnel.Token, d.settings.Tunnel.URL = base, c.edge, c.token, c.tunnel
		d.learn("")
		if d.publicAddress() != c.want {
			t.Errorf("%+v gave %q", c, d.publicAddress())
		}
	}
}

package main

import (
	"testing"

	"conduit/conduit/config"
)

func TestAConfiguredAddressThatOnlyNamesAWayThatIsDownIsNotUsed(t *testing.T) {
	const base = "https://base.test"
	for _, c := range []struct{ edge, token, tunnel, want string }{
		{want: base}, {edge: "https://edge.test", want: base}, {token: "t", tunnel: "https://tunnel.test", want: base},
		{edge: base}, {token: "t"}, {token: "t", tunnel: base},
	} {
		var settings config.Config
		settings.HTTP.BaseURL, settings.Edge.URL, settings.Tunnel.Token, settings.Tunnel.URL = base, c.edge, c.token, c.tunnel
		address := newPublicAddress(settings)
		address.learn("")
		if address.get() != c.want {
			t.Errorf("%+v gave %q", c, address.get())
		}
	}
}

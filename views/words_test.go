package views

import "testing"

func TestAPageKeepsTheCharactersOfPathsAndFormulas(t *testing.T) {
	const words = `C:\work\.cache pkg/__init__.py a*b*c`
	g := newRig(t)
	got := g.reply(words + " **注意：**请\n\n" + longReply(40))
	g.holds(string(got[1].File.Data), words+" <strong>注意：</strong>请")
}

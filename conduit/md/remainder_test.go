package md_test

import (
	"strings"
	"testing"

	"conduit/conduit/md"
)

func TestNoSourceMakesAHugeTree(t *testing.T) {
	const size, mostNodes = 2 << 20, 200_000
	for _, shape := range [][2]string{
		{"| a | b | c |\n|---|---|---|\n", "| one | two | three |\n"},
		{strings.Repeat("|a", 40) + "\n" + strings.Repeat("|-", 40) + "\n", "a row that has only one cell\n"},
		{"", "- a\n"}, {"", "1. 1. 1. 1. 1. 1. a\n"}, {"", "> > > > a\n\n"}, {"", "a\n"}, {"", "a\n\n"}, {"", "`a` "},
		{"", "http://a.io "}, {"", "<b>a "}, {"", `a\b `},
	} {
		source := shape[0] + strings.Repeat(shape[1], size/len(shape[1]))
		root, nodes := md.Parse([]byte(source)), 0
		for range md.Descendants(root) {
			nodes++
		}
		if nodes > mostNodes {
			t.Errorf("%q made %d nodes", shape[1], nodes)
		}
	}
}

func TestTheRemainderBeginsWhereTheParsedLinesEnd(t *testing.T) {
	source := []byte(strings.Repeat("- an item\n", 80_000))
	root := md.Parse(source)
	rest, ok := root.LastChild().(*md.Remainder)
	if !ok {
		t.Fatalf("the last block is a %s", root.LastChild().Kind())
	}
	if got, want := string(rest.Lines().Value(source)), strings.Repeat("- an item\n", 80_000-root.FirstChild().ChildCount()); got != want {
		t.Errorf("the remainder has %d bytes, and should have %d", len(got), len(want))
	}
}

func TestTheLongestOrdinaryAnswerIsParsedWhole(t *testing.T) {
	section := "## A section\n\nSome **bold** words and `code`. " + strings.Repeat("More words follow. ", 12) + "\n\n- one\n- two\n\n"
	if last := md.Parse([]byte(strings.Repeat(section, 500_000/len(section)))).LastChild(); last.Kind() == md.KindRemainder {
		t.Errorf("parsing stopped at byte %d", last.Pos())
	}
}
